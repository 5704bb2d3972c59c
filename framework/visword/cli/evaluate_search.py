"""`visword evaluate` for retrieval."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from visword.cli.opening import overrides
from visword.cli.terminal import show, show_json, show_table
from visword.evaluation.grid import Grid
from visword.evaluation.rank_measures import LEGEND, TITLES
from visword.evaluation.retrieval import RetrievalScores, evaluate_retrieval
from visword.outputs import SCORE_COLUMNS, write_table, writing
from visword.readers.datasets import Dataset
from visword.report import write_report


def score(args: Namespace, subject: Any, data: Dataset, grid: Grid) -> None:
    options: dict[str, Any] = {"grid": grid, "overrides": overrides(args)} if grid else {}
    result = evaluate_retrieval(subject, data, skip_bad=args.skip_bad, jobs=args.jobs, **options)
    try:
        if args.json:
            show_json(result.to_dict())
        else:
            _show(result, args.recipe)
    finally:  # a closed pipe must not cost the files
        if args.results_csv:
            with writing(args.results_csv, text=True) as file:
                write_table(file, [*SCORE_COLUMNS, *TITLES], _rows(result, args.recipe))
        if args.report:
            write_report(result, args.report, title=f"{args.recipe} on {args.datasets[0]}", force=True)


def _show(result: RetrievalScores, name: str) -> None:
    header = [*TITLES.values(), "s to index", "s/query", "settings"]
    rows = [
        [
            *(f"{value:.4f}" for value in row.scores.values()),
            "" if row.index_seconds is None else f"{row.index_seconds:.1f}",
            f"{row.query_seconds:.3f}",
            row.label or name,
        ]
        for row in result.rows
    ]
    show_table(header, rows, numbers=range(len(header) - 1))
    show(f"\n{result.best.protocol} {LEGEND}")
    for note in result.notes:
        show(f"Note: {note}")


def _rows(result: RetrievalScores, name: str) -> Iterator[tuple[Any, ...]]:
    for row in result.rows:
        for path, scores in row.by_query.items():
            yield row.label or name, path, *(round(value, 6) for value in scores.values())
