"""`visword duplicates`."""

import sys
from argparse import Namespace
from pathlib import PurePath

from visword.cli.terminal import printable, show, show_json, stop_bars
from visword.indexes.store import open_index
from visword.outputs import DUPLICATE_COLUMNS, check_output, write_table, writing
from visword.readers.listing import counted


def duplicates(args: Namespace) -> None:
    index = open_index(args.index, jobs=args.jobs)
    as_page = PurePath(args.output or "").suffix.lower() in (".html", ".htm")
    if args.output:
        check_output(args.output, "report" if as_page else "table of duplicates", force=args.force)
    groups = index.duplicates()
    rows = [
        (number, image.path, image.page, *image.size, image.identical_to)
        for number, group in enumerate(groups, 1)
        for image in group
    ]
    stop_bars()
    if as_page:
        from visword.report.duplicates import write_duplicates

        write_duplicates(groups, args.output, f"Duplicates in {args.index}")
    elif args.output:
        with writing(args.output, text=True) as file:
            write_table(file, DUPLICATE_COLUMNS, rows)
    if args.json:
        show_json([dict(zip(DUPLICATE_COLUMNS, row, strict=True)) for row in rows])
    elif args.output:
        show(f"Wrote {counted(len(groups), 'group')} with {counted(len(rows), 'image')} to {args.output}")
    else:
        write_table(sys.stdout, DUPLICATE_COLUMNS, rows, printable if sys.stdout.isatty() else str)
