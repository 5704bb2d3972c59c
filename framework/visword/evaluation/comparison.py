"""Several settings or recipes on the same splits."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from visword.errors import ViswordError
from visword.evaluation.experiment import Data, Experiment, Protocol
from visword.evaluation.grid import Grid, candidates
from visword.evaluation.protocol import run_splits
from visword.evaluation.results import Evaluation
from visword.parallel import use_jobs
from visword.pipelines.classification import ClassificationPipeline
from visword.pipelines.modelfile import stored_bytes
from visword.progress import track
from visword.recipes.documents import RecipeSource


class Row(NamedTuple):
    label: str
    result: Evaluation
    settings: dict[str, Any]  #: every setting that is not the same in all rows; None where it has none
    model_bytes: int | None  #: None if it cannot be saved, as with a scikit-learn classifier
    difference: float  #: mean per-class accuracy, minus that of the first row
    difference_interval: tuple[float, float]  #: 95 %, from the same samples of the groups for both


@dataclass(frozen=True, eq=False)
class Comparison:
    rows: list[Row]

    @property
    def best(self) -> Row:
        return max(self.rows, key=lambda row: row.result.mean_per_class_accuracy)

    @property
    def notes(self) -> list[str]:
        common = [note for note in self.rows[0].result.notes if all(note in row.result.notes for row in self.rows)]
        return common + [f"{row.label}: {note}" for row in self.rows for note in row.result.notes if note not in common]

    def to_dict(self) -> dict[str, Any]:
        """Plain data. A setting that is an object, such as a scikit-learn classifier, is given as its text."""
        rows = [row._replace(settings=json.loads(json.dumps(row.settings, default=repr))) for row in self.rows]
        return {"rows": [_without(row._asdict(), "result") | row.result.to_dict() for row in rows]}


def compare(
    recipe: RecipeSource | ClassificationPipeline,
    data: Data,
    test: Data | None = None,
    *,
    grid: Grid,
    overrides: Mapping[str, Any] | None = None,
    tune: Grid | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
    **protocol: int | None,
) -> Comparison:
    """`evaluate` each setting of the grid. Rows share no work, so that each one's time is its own."""
    if both := grid.keys() & (tune or {}).keys():
        raise ViswordError(f"{', '.join(sorted(both))} cannot be both compared and tuned.")
    tried = candidates(recipe, grid, overrides)
    inner = [candidates(candidate.pipeline, tune) if tune else [candidate] for candidate in tried]
    with use_jobs(jobs or getattr(recipe, "jobs", None)):
        experiment = Experiment(tried[0].pipeline, data, test, skip_bad=skip_bad)
        plan = experiment.splits(Protocol(**protocol), tried[0].pipeline.seed)
        results = [run_splits(choices, experiment, *plan) for choices in track(inner, len(inner), "Settings")]
    settings = _differing([candidate.pipeline.to_recipe() for candidate in tried])
    first, baseline = results[0].mean_per_class_accuracy, results[0].resampled()
    rows = []
    for candidate, result, own in zip(tried, results, settings, strict=True):
        low, high = np.percentile(result.resampled() - baseline, [2.5, 97.5]).tolist()
        size = stored_bytes(result.model.fitted_)
        rows.append(Row(candidate.label, result, own, size, result.mean_per_class_accuracy - first, (low, high)))
    return Comparison(rows)


def _differing(values: list[Any], key: str = "") -> list[dict[str, Any]]:
    """For each recipe, the dotted keys on which they do not all agree. Unlike components are given whole."""
    unset = all(value is None or value is False or value == [] for value in values)
    if unset or all(value == values[0] for value in values) or key == "tuned_on":
        return [{} for _ in values]
    if any(isinstance(value, list) and value and isinstance(value[0], dict) for value in values):
        values = [dict(enumerate(value or [])) for value in values]
    elif any(isinstance(value, dict) and "name" not in value for value in values):  # a channel that others lack
        values = [value or {} for value in values]
    if not all(isinstance(value, dict) and value.get("name") == values[0].get("name") for value in values):
        return [{key: value} for value in values]
    found: list[dict[str, Any]] = [{} for _ in values]
    for name in dict.fromkeys(name for value in values for name in value):
        parts = _differing([value.get(name) for value in values], f"{key}.{name}".lstrip("."))
        found = [own | part for own, part in zip(found, parts, strict=True)]
    return found


def _without(mapping: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name != key}
