"""`visword evaluate` with `--truth`."""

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


def score(args: Namespace, grid: Grid) -> None:
    options = {"grid": grid, "overrides": overrides(args), "skip_bad": args.skip_bad, "jobs": args.jobs}
    board = evaluate_segmentation(args.recipe, args.datasets or None, truth=args.truth, **options)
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
            yield setting, line.name, *(round(value, 6) for value in line.scores.values())
