"""Results beside their truth, as data URLs."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from visword.evaluation.cases import Case
from visword.evaluation.scoreboard import Line, Scoreboard
from visword.parallel import parallel_map
from visword.pipelines.hints import Hints, read_hints
from visword.readers.images import read_picture
from visword.report.judged import PAINTERS, SIDE, Pictures, clip_rows, scene_of
from visword.report.pictures import data_url

_WORST, _BEST = 18, 6


class Strip(NamedTuple):
    rank: int  #: 1 is the worst
    line: Line
    rows: list[dict[str, str]]  #: of pictures, by caption


def worst_first(board: Scoreboard) -> list[int]:
    counts = board.counts[:, board.settings.index(board.shown_setting)]
    return np.argsort(board.measure_set.merit(board.measures[0], counts), kind="stable").tolist()


def strips(board: Scoreboard) -> list[Strip]:
    """The worst images and the best. Their results are made again, so that a run need keep none."""
    order, lines = worst_first(board), board.by_image()

    def draw(rank: int) -> Strip:
        case = board.cases[order[rank]]
        return Strip(rank + 1, lines[order[rank]], [_urls(row) for row in _rows(board, case)])

    ranks = [rank for rank in range(len(order)) if rank < _WORST or rank >= len(order) - _BEST]
    return list(parallel_map(draw, ranks, board.jobs))


def _rows(board: Scoreboard, case: Case) -> list[Pictures]:
    found = next(each.result for each in board.contender.attempts(case) if each.setting == board.shown_setting)
    if board.unit == "clip":
        return clip_rows(found, case.truth)
    pixels, hints = None, Hints()
    if case.hints.get("scribbles") is not None:  # strokes on a copy of the photo need the whole photo
        pixels = read_picture(case.image, board.contender.read).pixels
        hints = read_hints(pixels, **case.hints)
    elif case.image is not None:
        pixels = read_picture(case.image, board.contender.read, max_side=SIDE).pixels
    scene = scene_of(pixels, found.shape, case.scored_area(found.shape)._replace(scribbles=hints.scribbles))
    return [PAINTERS[board.measure_set.name](scene, found, board.measure_set.read_truth(case))]


def _urls(pictures: Pictures) -> dict[str, str]:
    return {caption: data_url(Image.fromarray(pixels)) for caption, pixels in pictures.items()}
