"""`visword evaluate` with `--truth`."""

import math
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from visword.cli.opening import overrides
from visword.cli.scores import show_scoreboard
from visword.cli.terminal import show_json
from visword.evaluation.grid import Grid
from visword.evaluation.scoreboard import Scoreboard
from visword.evaluation.segmentation import evaluate_segmentation
from visword.outputs import SCORE_COLUMNS, write_table, writing
from visword.report import write_report

#: The options that only segmentation takes.
OPTIONS = ("truth", "box", "scribbles", "trimap", "colors", "measures")


def score(args: Namespace, model: Any, grid: Grid) -> None:
    """Without a `model`, the first argument names a recipe or finished results."""
    options = {name: getattr(args, name) for name in (*OPTIONS, "skip_bad", "jobs")}
    subject, changes = (args.recipe, overrides(args)) if model is None else (model, None)
    board = evaluate_segmentation(subject, args.datasets or None, grid=grid, overrides=changes, **options)
    try:
        if args.json:
            show_json(board.to_dict())
        else:
            show_scoreboard(board)
    finally:  # a closed pipe must not cost the files
        if args.results_csv:
            with writing(args.results_csv, text=True) as file:
                write_table(file, [*SCORE_COLUMNS, *(measure.key for measure in board.measures)], _rows(board))
        if args.report:
            write_report(board, args.report, title=f"{args.recipe} against {args.truth}", force=True)


def _rows(board: Scoreboard) -> Iterator[tuple[Any, ...]]:
    for setting in board.settings:
        for line in board.by_image(setting):
            yield setting, line.name, *("" if math.isnan(value) else round(value, 6) for value in line.scores.values())
