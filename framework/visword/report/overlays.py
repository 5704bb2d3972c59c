"""Results beside their truth, as data URLs."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from visword.evaluation.scoreboard import Line, Scoreboard
from visword.labels import renumber, resample
from visword.parallel import parallel_map
from visword.pixels import to_uint8
from visword.readers.images import read_picture
from visword.report.pictures import data_url
from visword.segmentations import Segmentation

_WORST, _BEST, _PEOPLE, _SIDE = 18, 6, 3, 400
_FOUND_COLOR, _TRUE_COLOR = (255, 255, 0), (0, 255, 255)


class Strip(NamedTuple):
    rank: int  #: 1 is the worst
    line: Line
    pictures: dict[str, str]  #: by caption


def worst_first(board: Scoreboard) -> list[int]:
    counts = board.counts[:, board.settings.index(board.shown_setting)]
    return np.argsort(board.measure_set.merit(board.measures[0], counts), kind="stable").tolist()


def strips(board: Scoreboard) -> list[Strip]:
    """The worst images and the best. Their results are made again, so that a run need keep none."""
    order, lines = worst_first(board), board.by_image()

    def draw(rank: int) -> Strip:
        case = board.cases[order[rank]]
        found = next(each.result for each in board.contender.attempts(case) if each.setting == board.shown_setting)
        people = board.measure_set.read_truth(case.truth)
        height, width = (max(1, round(side * _SIDE / max(found.shape))) for side in found.shape)
        ground = None
        if case.image is not None:
            pixels = to_uint8(read_picture(case.image, board.contender.read, max_side=_SIDE).pixels)
            ground = np.array(Image.fromarray(pixels).resize((width, height)))
        pictures = {"result": _overlay(resample(found, (height, width)), ground, _FOUND_COLOR)}
        for number, true in enumerate(people[:_PEOPLE], 1):
            caption = f"truth {number} of {len(people)}" if len(people) > 1 else "truth"
            pictures[caption] = _overlay(resample(true, (height, width)), ground, _TRUE_COLOR)
        return Strip(rank + 1, lines[order[rank]], pictures)

    ranks = [rank for rank in range(len(order)) if rank < _WORST or rank >= len(order) - _BEST]
    return list(parallel_map(draw, ranks, board.jobs))


def _overlay(labels: np.ndarray, ground: np.ndarray | None, color: tuple[int, int, int]) -> str:
    """Without an image, each region gets a colour of its own."""
    labels = renumber(labels)
    if ground is None:
        ground = np.random.default_rng(0).integers(40, 200, (labels.max() + 1, 3), np.uint8)[labels]
    return data_url(Image.fromarray(Segmentation(labels, image=ground).overlay(color)))
