"""The report: one HTML file that needs nothing else."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from visword import __version__
from visword.evaluation.comparison import Comparison
from visword.evaluation.contenders import OWN, Pipelines
from visword.evaluation.rank_measures import LEGEND, TITLES
from visword.evaluation.results import Evaluation, percent, points
from visword.evaluation.retrieval import RetrievalScores
from visword.evaluation.scoreboard import CHOICE_LEGEND, Scoreboard
from visword.indexes.search import Hits
from visword.outputs import REPORT_MARK, AnyPath, check_output, writing
from visword.parallel import use_jobs
from visword.pipelines.explaining.explanation import Explanation
from visword.readers.listing import counted
from visword.recipes.parsing import dump, dump_value

# With more classes a matrix cannot be read, and the commonest confusions are listed instead.
_MATRIX_CLASSES = 120
_LISTED_IMAGES = 1000


def write_report(
    outcome: Evaluation | Comparison | Scoreboard | Explanation | RetrievalScores | Hits | Sequence[Hits],
    path: AnyPath,
    *,
    title: str | None = None,
    force: bool = False,
) -> None:
    """Write the scores, the confusions, the worst mistakes, the visual words and the recipe.

    For a comparison, its table comes first and the rest is about the best row.
    For segmentation, the scores are followed by results beside their truth.
    For an explanation, write its heat map, its words and the nearest training images.
    For one search or a list of them, write thumbnails with the matched areas; for its scores, the worst queries.
    """
    check_output(path, "report", force=force)
    if isinstance(outcome, Explanation):
        page = _explanation_page(outcome, title or f"Evidence for {outcome.label}")
    elif isinstance(outcome, Scoreboard):
        page = _scoreboard_page(outcome, title or "Evaluation")
    elif isinstance(outcome, RetrievalScores):
        page = _retrieval_page(outcome, title or "Evaluation")
    elif isinstance(outcome, Sequence):
        page = _search_page([outcome] if isinstance(outcome, Hits) else outcome, title or "Search")
    else:
        page = _classes_page(outcome, title or "Evaluation")
    with writing(path) as file:
        file.write(page.encode(errors="replace"))


def _explanation_page(why: Explanation, title: str) -> str:
    from visword.report.evidence import page_values

    with use_jobs(why.model.jobs):
        return render("explanation.html", title=title, **page_values(why))


def _search_page(searches: Sequence[Hits], title: str) -> str:
    from visword.report.matches import answer

    return render("search.html", title=title, answers=map(answer, searches))


def _retrieval_page(result: RetrievalScores, title: str) -> str:
    from visword.report.matches import answer

    best, recipe = result.best, dump(result.best.pipeline.to_recipe())
    values = {"result": result, "best": best, "titles": TITLES, "legend": LEGEND, "recipe": recipe}
    return render("retrieval.html", title=title, answers=[answer(each.hits) for each in best.failures], **values)


def _scoreboard_page(board: Scoreboard, title: str) -> str:
    from visword.report.judged import class_colors
    from visword.report.overlays import strips, worst_first

    lines, recipe = board.by_image(), None
    if isinstance(board.contender, Pipelines):
        recipe = dump(board.contender.pipelines[OWN].to_recipe())
    return render(
        "scoreboard.html",
        title=title,
        board=board,
        count=counted(len(lines), board.unit),
        classes=[(number, iou, class_colors(number).tobytes().hex()) for number, iou in board.by_class().items()],
        choice_legend=CHOICE_LEGEND,
        strips=strips(board),
        images=[lines[i] for i in worst_first(board)[:_LISTED_IMAGES]],
        recipe=recipe,
    )


def _classes_page(outcome: Evaluation | Comparison, title: str) -> str:
    from visword.report.pictures import word_samples, worst_mistakes

    comparison, result = (None, outcome) if isinstance(outcome, Evaluation) else (outcome, outcome.best.result)
    with use_jobs(result.model.jobs):
        mistakes, words = worst_mistakes(result), word_samples(result)
    return render(
        "comparison.html" if comparison else "evaluation.html",
        comparison=comparison,
        title=title,
        result=result,
        shares=result.confusion / np.maximum(result.support, 1)[:, None],
        confusions=_commonest_confusions(result) if len(result.classes) > _MATRIX_CLASSES else None,
        mistakes=mistakes,
        words=words,
        recipe=dump(result.model.to_recipe()),
    )


def render(template: str, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("visword.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(percent=percent, points=points, yaml=dump_value)
    return pages.get_template(template).render(mark=REPORT_MARK, version=__version__, **values)


def _commonest_confusions(result: Evaluation) -> list[tuple[str, str, int]]:
    wrong = result.confusion[:, :-1] * ~np.eye(len(result.classes), dtype=bool)
    pairs = zip(*np.unravel_index(np.argsort(-wrong, axis=None, kind="stable")[:50], wrong.shape), strict=True)
    return [(result.classes[i], result.classes[j], wrong[i, j]) for i, j in pairs if wrong[i, j]]
