"""Cut-outs of the GrabCut images. Settings are chosen on the even half, so the odd half is the fair one."""

import csv
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

import visword
from harness.bsds import HALVES
from harness.data import data_set
from harness.results import Result, Row

_PEER = "cv2.grabCut, five rounds"


class _Case(NamedTuple):
    image: np.ndarray
    truth: np.ndarray
    box: tuple[int, int, int, int]
    scribbles: np.ndarray


def box() -> Iterator[Row]:
    """The recipe grabcut from a box, against OpenCV."""
    pipeline = visword.from_recipe("grabcut")

    def theirs(case: _Case) -> np.ndarray:
        x0, y0, x1, y1 = case.box
        return _opencv(case.image, np.zeros_like(case.truth), (x0, y0, x1 - x0, y1 - y0), cv2.GC_INIT_WITH_RECT)

    ours = _measured(lambda case: pipeline.segment(case.image, box=case.box).labels, "error", turns=3)
    yield Row("cut-out from a box, an image", ours, _PEER, _measured(theirs, "error"))


def scribbles() -> Iterator[Row]:
    """The recipe grabcut from sparse scribbles, against OpenCV, and a further stroke."""
    pipeline, marks = visword.from_recipe("grabcut"), np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)
    ours = _measured(lambda case: pipeline.segment(case.image, scribbles=case.scribbles).labels, "iou", turns=3)
    theirs = _measured(lambda case: _opencv(case.image, marks[case.scribbles], (0,) * 4, cv2.GC_INIT_WITH_MASK), "iou")
    yield Row("cut-out from sparse scribbles, an image", ours, _PEER, theirs)

    cases, seconds, results = _cases(), [], []
    for case in cases:
        cutout = pipeline.cutout(case.image, scribbles=case.scribbles)
        stroke, start = _correction(cutout.labels, case.truth), time.perf_counter()
        cutout.add(stroke)
        seconds.append(time.perf_counter() - start)
        results.append(cutout.labels)
    quality = f"{_quality(results, cases, 'iou')}; slowest {1000 * max(seconds):.0f} ms"
    yield Row("a further stroke, in the largest mistake", Result(float(np.mean(seconds)), quality))


def _cases() -> list[_Case]:
    folder = data_set("grabcut")
    return [
        _Case(
            visword.read_image(folder / "images" / f"{name}.jpg"),
            np.array(Image.open(folder / "truth" / f"{name}.png").convert("L")),
            (int(x0), int(y0), int(x1), int(y1)),
            np.array(Image.open(folder / "scribbles-sparse" / f"{name}.png")),
        )
        for name, x0, y0, x1, y1 in sorted(csv.reader((folder / "boxes.csv").read_text().splitlines()[1:]))
    ]


def _opencv(image: np.ndarray, mask: np.ndarray, rectangle: tuple[int, ...], mode: int) -> np.ndarray:
    cv2.setRNGSeed(0)
    cv2.grabCut(image, mask, rectangle, np.zeros((1, 65)), np.zeros((1, 65)), 5, mode)
    return mask & 1


def _measured(cut: Callable[[_Case], np.ndarray], measure: str, turns: int = 1) -> Result:
    cases, seconds = _cases(), []
    for _ in range(turns):
        start = time.perf_counter()
        results = [cut(case) for case in cases]
        seconds.append(time.perf_counter() - start)
    return Result(min(seconds) / len(cases), _quality(results, cases, measure))


def _quality(results: list[np.ndarray], cases: list[_Case], measure: str) -> str:
    scores = [
        visword.score_cutout(r, case.truth, box=case.box)[measure] for r, case in zip(results, cases, strict=True)
    ]
    return f"{measure} " + ", ".join(f"{name} {np.mean(scores[half]):.4f}" for name, half in HALVES.items())


def _correction(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A dab at the point that lies deepest in a wrong area."""
    depth = cv2.distanceTransform(np.pad(truth == 255 * (1 - labels), 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    y, x = divmod(int(depth.argmax()), depth.shape[1])
    stroke = np.zeros_like(truth)
    cv2.circle(stroke, (x, y), min(int(depth[y, x] / 2), 6), 1 if truth[y, x] else 2, -1)
    return stroke
