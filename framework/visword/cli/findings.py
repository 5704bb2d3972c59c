"""Where `search` and `duplicates` put what they find."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

from visword.cli.terminal import printable, show, show_json
from visword.errors import ViswordError
from visword.outputs import check_output, write_table, writing
from visword.readers.listing import IMAGE_EXTENSIONS


def check_destination(args: Namespace, table_kind: str, inputs: Iterable[str] = ()) -> bool:
    """Whether the output is a page. Not even --force replaces an image, which may be one of the collection's."""
    if not args.output:
        return False
    if any(PurePath(path).suffix.lower() in IMAGE_EXTENSIONS for path in (args.output, os.path.realpath(args.output))):
        raise ViswordError(f"{args.output} is the name of an image. Write the results to FILE.csv or FILE.html.")
    as_page = PurePath(args.output).suffix.lower() in (".html", ".htm")
    check_output(args.output, "report" if as_page else table_kind, inputs=inputs, force=args.force)
    return as_page


def give_rows(
    args: Namespace, columns: Sequence[str], rows: Sequence[Sequence[Any]], summary: str, *, as_page: bool
) -> None:
    """Write and show the table. A page has been written already."""
    cells = ([str(cell).lower() if isinstance(cell, bool) else cell for cell in row] for row in rows)
    if args.output and not as_page:
        with writing(args.output, text=True) as file:
            write_table(file, columns, cells)
    if args.json:
        show_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif args.output:
        show(f"Wrote {summary} to {args.output}")
    else:
        write_table(sys.stdout, columns, cells, printable if sys.stdout.isatty() else str)
