"""The recipe retrieval-details on generated pages. The 300 files take 2 GB in the temporary folder while it runs."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

import visword
from harness.data import data_set
from harness.pages import KINDS, Box, impression, page, picture
from harness.processes import VISWORD, measure
from harness.results import Result, Row

_WIDTHS = (250, 500, 1000, 3000)  # of the pictures' own files
_SLACK = 0.1  # how far a corner of a right outline may be off, in widths of the picture


def details() -> Iterator[Row]:
    """Pictures on 300 pages of 25 megapixels, sought by file and by box; VISWORD_PAGES sets another number. Long."""
    count = int(os.environ.get("VISWORD_PAGES", 300))
    photos = sorted((data_set("bsds500") / "val" / "images").glob("*.jpg"))
    # Picture i is on the pages 3i and 3i + 1, and every third page has only type.
    blocks = [picture(i, photos) for i in range(count // 3)]
    with TemporaryDirectory() as name:
        files = [Path(name, f"{number}.jpg") for number in range(3 * len(blocks))]

        def write(number: int) -> Any:
            sheet, box = page(number, blocks[number // 3] if number % 3 < 2 else None)
            Image.fromarray(sheet).save(files[number], quality=75)
            return box

        boxes = list(visword.parallel_map(write, range(len(files))))
        with TemporaryDirectory() as folder:
            run = measure(VISWORD, "index", "retrieval-details", name, "-o", Path(folder, "index"))
            yield Row("details, indexing a page", Result(run.seconds / len(files), "", run.peak_bytes))
            index = visword.open_index(Path(folder, "index"))
            yield _searches("the picture's own file", index, _by_file(blocks), boxes)
            by_box = ((3 * i, files[3 * i], boxes[3 * i]) for i in range(len(blocks)))
            yield _searches("a box on another page", index, by_box, boxes)


def _by_file(blocks: list[np.ndarray]) -> Iterator[tuple[int, Any, None]]:
    for i, block in enumerate(blocks):
        yield 3 * i, impression(block, _WIDTHS[i % len(_WIDTHS)], ink=0), None


def _searches(title: str, index: Any, queries: Iterator[tuple[int, Any, Box | None]], boxes: list[Box]) -> Row:
    """A page is found if no wrong page comes before it. A box's own page does not count."""
    first, outlined, wrong, seconds = [], [], 0, []
    missed: Counter[str] = Counter()
    for number, image, box in queries:
        start = time.perf_counter()
        hits = {int(Path(hit.path).stem): hit for hit in index.search(image, box=box)}
        seconds.append(time.perf_counter() - start)
        wrong += sum(hit.verified for other, hit in hits.items() if other not in (number, number + 1))
        for sought, twin in [(number + 1, number), (number, number + 1)][: 1 if box else 2]:
            first.append(next((other for other in hits if other != twin), None) == sought)
            outlined.append(first[-1] and hits[sought].verified and _frames(hits[sought].outline, boxes[sought]))
            missed[KINDS[number // 3 % len(KINDS)]] += not outlined[-1]
    quality = f"{np.mean(first):.1%} first, {np.mean(outlined):.1%} also verified and outlined; {wrong} false"
    misses = "".join(f"; {times} {kind} missed" for kind, times in (+missed).items())
    return Row(f"details, a search by {title}", Result(float(np.median(seconds)), quality + misses))


def _frames(outline: np.ndarray | None, box: Box) -> bool:
    """Whether each corner of the box has one of the outline's near it: an ornament may match when turned."""
    left, top, right, bottom = box
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    if outline is None:
        return False
    return bool(np.linalg.norm(corners[:, None] - outline, axis=2).min(axis=1).max() < _SLACK * (right - left))
