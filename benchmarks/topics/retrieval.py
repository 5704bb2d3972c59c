"""Image search: how well the recipes rank, and what indexing costs."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import visword
from harness.data import data_set
from harness.processes import VISWORD, measure
from harness.results import Result, Row
from harness.warps import WARPS, originals, views

_RECIPES = ("retrieval", "retrieval-tfidf", "retrieval-orb")
_PHOTOS, _PAGES = 100, 20
# A thread an image keeps all cores busier than OpenCV's own threads do.
_OPENCV = """
import os, sys, cv2
from concurrent.futures import ThreadPoolExecutor
cv2.setNumThreads(1)
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    list(pool.map(lambda path: len(cv2.SIFT.create().detectAndCompute(cv2.imread(path, 0), None)[0]), sys.argv[1:]))
"""


def ukbench() -> Iterator[Row]:
    """N-S of the retrieval recipes on UKBench. The settings were chosen on the even objects."""
    files = sorted(data_set("ukbench400").rglob("*.jpg"))
    objects = np.arange(len(files)) // 4
    for recipe in _RECIPES:
        run = visword.evaluate_retrieval(recipe, visword.Dataset(list(map(str, files)), list(map(str, objects)))).best
        ns = np.array([run.by_query[str(file)]["ns"] for file in files])
        halves = f"even objects {ns[objects % 2 == 0].mean():.3f}, odd {ns[objects % 2 == 1].mean():.3f}"
        yield Row(f"{recipe}, UKBench, a query", Result(run.query_seconds, f"N-S {ns.mean():.3f} ({halves})"))


def indexing() -> Iterator[Row]:
    """`visword index`, vocabulary included, against OpenCV's SIFT alone, as whole processes on all cores."""
    files = sorted(data_set("ukbench400").rglob("*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        measure(VISWORD, "index", "retrieval", *files[:40], "-o", Path(folder, "compiling"))
        turns = [
            (
                measure(VISWORD, "index", "retrieval", *files, "-o", Path(folder, str(turn))),
                measure(sys.executable, "-c", _OPENCV, *files),
            )
            for turn in range(2)
        ]
    ours, theirs = (Result(best.seconds, peak_bytes=best.peak_bytes) for best in map(min, zip(*turns, strict=True)))
    yield Row(f"index {len(files)} images", ours, "OpenCV's SIFT alone", theirs)


def warps() -> Iterator[Row]:
    """How often a strongly changed photograph or page finds its original first, and verified."""
    photos = sorted(data_set("bsds500").glob("val/images/*.jpg"))[:_PHOTOS]
    images = list(originals(photos, _PAGES))
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, f"{i}.png").resolve()) for i in range(len(images))]
        for path, image in zip(paths, images, strict=True):
            cv2.imwrite(path, image)
        for recipe in _RECIPES:
            index = visword.ImageIndex.create(Path(folder, recipe), visword.from_recipe(recipe), paths)
            for kind, numbers in {"photographs": range(len(photos)), "pages": range(len(photos), len(images))}.items():
                result = _search(index, [(paths[i], views(images[i], seed=i)) for i in numbers])
                yield Row(f"{recipe}, warped {kind}, a query", result)


def _search(index: visword.ImageIndex, queries: list[tuple[str, list[np.ndarray]]]) -> Result:
    def outcome(path: str, view: np.ndarray) -> tuple[bool, bool]:
        right = [hit for hit in index.search(view, k=1) if hit.path == path]
        return bool(right), any(hit.verified for hit in right)

    start = time.perf_counter()
    shares = np.mean([[outcome(path, view) for view in changed] for path, changed in queries], axis=0)
    seconds = (time.perf_counter() - start) / len(queries) / len(WARPS)
    found = ", ".join(f"{name} {first:.0%} ({sure:.0%})" for name, (first, sure) in zip(WARPS, shares, strict=True))
    return Result(seconds, f"first (verified): {found}")
