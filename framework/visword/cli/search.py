"""`visword search`."""

import math
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

from visword.cli.terminal import printable, say, show, show_json, stop_bars
from visword.errors import DataError, ImageError, ViswordError, warn
from visword.indexes.search import Hits, check_search, query_pages
from visword.indexes.search import search as search_one
from visword.indexes.store import open_index
from visword.outputs import SEARCH_COLUMNS, check_output, write_table, writing
from visword.parallel import parallel_map
from visword.progress import track
from visword.readers.listing import counted, find_images

# A page with more queries would be too heavy for a browser.
_QUERIES_A_PAGE = 500


def search(args: Namespace) -> int:
    box = None if args.box is None else _parse_box(args.box)
    index = open_index(args.index)
    check_search(index.pipeline, args.k, all=args.all)
    paths = find_images(args.images)
    queries = [query for path in paths for query in _pages(path, index.pipeline, args.page)]
    as_page = _check_output(args, paths, len(queries))
    failures: list[ViswordError] = []
    with index.snapshot() as view:

        def work(query: Any) -> Hits | ViswordError:
            if isinstance(query, ImageError):
                return query
            try:
                return search_one(view, query, args.k, box=box, mirrored=args.mirrored, all=args.all)
            except (ImageError, DataError) as error:  # the second, if the box lies outside this image
                return error

        results = _answered(track(parallel_map(work, queries, args.jobs), len(queries), "Searching"), failures)
        found = list(results) if as_page else []
        rows = [row for hits in found or results for row in _rows(hits)]
    if len(failures) == len(queries):
        raise DataError("No query could be answered, so nothing was written.")
    stop_bars()
    if as_page:
        from visword.report import write_report

        write_report(found, args.output, title=f"Search in {args.index}", force=True)
    elif args.output:
        with writing(args.output, text=True) as file:
            write_table(file, SEARCH_COLUMNS, map(_cells, rows))
    if args.json:
        show_json([dict(zip(SEARCH_COLUMNS, row, strict=True)) for row in rows])
    elif args.output:
        verified = sum(row[SEARCH_COLUMNS.index("verified")] for row in rows)
        show(f"Wrote {counted(len(rows), 'result')}, {verified} of them verified, to {args.output}")
    else:
        write_table(sys.stdout, SEARCH_COLUMNS, map(_cells, rows), printable if sys.stdout.isatty() else str)
    return int(bool(failures))


def _pages(path: str, pipeline: Any, page: int | None) -> list[Any]:
    try:
        return query_pages(path, pipeline, page)
    except ImageError as error:
        return [error]


def _parse_box(text: str) -> tuple[float, ...]:
    try:
        box = tuple(map(float, text.split(",")))
    except ValueError:
        box = ()
    if len(box) != 4 or not all(map(math.isfinite, box)):
        raise ViswordError(f"--box takes four numbers, X0,Y0,X1,Y1, such as 10,20,300,400, not '{text}'.")
    if box[2] <= box[0] or box[3] <= box[1]:
        raise ViswordError(f"--box {text} is empty. Give left, top, right and bottom, not a width and a height.")
    return box


def _check_output(args: Namespace, paths: list[str], queries: int) -> bool:
    """Whether the output is a page."""
    if not args.output:
        return False
    as_page = PurePath(args.output).suffix.lower() in (".html", ".htm")
    check_output(args.output, "report" if as_page else "table of hits", inputs=[args.index, *paths], force=args.force)
    if as_page and queries > _QUERIES_A_PAGE:
        raise ViswordError(f"A page shows {_QUERIES_A_PAGE} queries at most, not {queries:,}. Write a CSV file.")
    return as_page


def _answered(results: Iterable[Hits | ViswordError], failures: list[ViswordError]) -> Iterator[Hits]:
    for result in results:
        if isinstance(result, ViswordError):
            failures.append(result)
            say(f"Error: {result}")
            continue
        if not result.has_features:
            where = " in the box" if result.box else ""
            warn(f"{result.query}: no features were found{where}, so there is no answer for it.")
        elif not result:
            warn(f"{result.query}: no image in the index is at all like it.")
        yield result


def _rows(hits: Hits) -> Iterator[tuple[Any, ...]]:
    for rank, hit in enumerate(hits, 1):
        corners = [None] * 8 if hit.outline is None else (hit.outline.round(1) + 0).ravel().tolist()
        yield (
            hits.query,
            rank,
            hit.path,
            round(hit.score, 6),
            hit.verified,
            hit.inliers,
            hit.page,
            hit.mirrored,
            *corners,
        )


def _cells(row: tuple[Any, ...]) -> list[Any]:
    return [str(cell).lower() if isinstance(cell, bool) else cell for cell in row]
