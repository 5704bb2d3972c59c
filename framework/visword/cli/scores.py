"""Scores on the terminal."""

from visword.cli.terminal import show, show_table
from visword.evaluation.comparison import Comparison
from visword.evaluation.grid import describe
from visword.evaluation.results import Evaluation, percent, points
from visword.evaluation.scoreboard import CHOICE_LEGEND, Line, Scoreboard
from visword.evaluation.tuning import Tuning
from visword.readers.listing import counted

# A longer table of levels would push the scores off the screen. A grid is always shown.
_LEVELS_SHOWN = 12


def show_scores(result: Evaluation) -> None:
    rows = zip(result.classes, map(percent, result.precision), map(percent, result.recall), result.support, strict=True)
    show_table(("class", "precision", "recall", "tests"), rows, numbers=range(1, 4))
    show("\nSeconds: " + ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in result.seconds.items()))
    spread = "" if result.deviation is None else f"; deviation between splits {percent(result.deviation)}"
    accuracy, (low, high) = percent(result.mean_per_class_accuracy), map(percent, result.interval)
    show(f"\nMean per-class accuracy: {accuracy} (95 % interval {low} to {high}{spread})")
    show(f"Overall accuracy:        {percent(result.overall_accuracy)}")
    _show_setting(result, result.notes)


def show_comparison(comparison: Comparison) -> None:
    header = ("mean per-class", "95 % interval", "against row 1", "95 % interval", "seconds", "model, MB", "settings")
    rows: list[tuple[str, ...]] = []
    for row in comparison.rows:
        accuracy, interval = percent(row.result.mean_per_class_accuracy), " to ".join(map(percent, row.result.interval))
        gain = (points(row.difference), " to ".join(map(points, row.difference_interval))) if rows else ("", "")
        size = "" if row.model_bytes is None else f"{row.model_bytes / 1e6:.2f}"
        costs = f"{row.result.seconds['total']:.1f}", size
        rows.append((accuracy, interval, *gain, *costs, row.label))
    show_table(header, rows, numbers=range(6))
    if any(describe(row.settings) != row.label for row in comparison.rows):
        show("\nEvery setting that differs:")
        for row in comparison.rows:
            show(f"  {row.label}")
            for key, value in row.settings.items():
                if value is not None:
                    show(f"    {describe({key: value})}")
    show()
    _show_setting(comparison.best.result, comparison.notes)


def show_tuning(result: Tuning) -> None:
    scored = zip(result.scores, result.candidates, strict=True)
    show_table(("mean per-class", "settings"), ((percent(score), c.label) for score, c in scored), numbers=[0])
    show(f"\nBest: {result.winner.label}, in {result.folds} folds of {result.unit}")
    show("The winner's score is optimistic. For one to publish, run evaluate with --tune, or test on new images.")
    for note in result.notes:
        show(f"Note: {note}")


def show_scoreboard(board: Scoreboard) -> None:
    _show_lines(board, "", board.summary())
    show(f"\n{counted(len(board.cases), board.unit)}. {board.measure_set.legend}")
    if classes := board.by_class():
        show()
        show_table(("class", "IoU"), ((number, f"{iou:.4f}") for number, iou in classes.items()), numbers=range(2))
    if board.ods:
        show(f"{CHOICE_LEGEND}\n")
        if board.first_choice or len(board.settings) <= _LEVELS_SHOWN:
            _show_lines(board, "setting", board.by_setting())
        else:
            show(f"For the scores at all {len(board.settings)} settings, add --json or --report.")
        show()
        for measure in board.main_measures:
            show(f"Best {measure.title}: {board.ods_settings[measure.key]}")
    for note in board.notes:
        show(f"Note: {note}")


def _show_lines(board: Scoreboard, heading: str, lines: list[Line]) -> None:
    header = [heading, *(measure.title for measure in board.columns)]
    rows = [[line.name, *(measure.text(line.scores[measure.key]) for measure in board.columns)] for line in lines]
    if lines[0].seconds is not None:
        header.append(f"s/{board.unit}")
        for row, line in zip(rows, lines, strict=True):
            row.append("" if line.seconds is None else f"{line.seconds:.3f}")
    show_table(header, rows, numbers=range(1, len(header)))


def _show_setting(result: Evaluation, notes: list[str]) -> None:
    show(f"Chance:                  {percent(result.chance)}")
    show(f"Tested:                  {result.unit}")
    show(f"Protocol:                {result.protocol}")
    for note in notes:
        show(f"Note: {note}")
