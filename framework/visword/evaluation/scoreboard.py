"""The scores of every image at every setting, and the best settings among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from visword.errors import DataError
from visword.evaluation.cases import Case, Cases
from visword.evaluation.contenders import OWN, Contender
from visword.evaluation.measures import Measure, MeasureSet
from visword.parallel import job_count, parallel_map
from visword.progress import track
from visword.readers.listing import counted

CHOICE_LEGEND = (
    "ODS takes the one setting that is best for each measure, and OIS the best for each image. "
    "Both choose by the truth, so they are optimistic."
)

# Images are scored side by side only while together they have at most this many pixels.
_PIXELS_AT_ONCE = 40_000_000


class Line(NamedTuple):
    """A line of a table of scores."""

    name: str
    scores: dict[str, float]
    seconds: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Scoreboard:
    """Scores are dictionaries by measure. ODS and OIS are None where there was only one setting."""

    measure_set: MeasureSet
    contender: Contender
    cases: list[Case]
    settings: list[str]
    counts: np.ndarray  #: (images, settings, counts)
    seconds: list[float | None]  #: for each setting that ran a pipeline, the median time of an image
    first_choice: int  #: ODS and OIS choose among the settings from this one on
    notes: list[str]
    jobs: int  #: how many of these images may be in memory at once
    unit: str  #: "image" or "clip"

    def __repr__(self) -> str:
        name, scores, _ = self.summary()[0]
        values = ", ".join(f"{measure.title} {measure.text(scores[measure.key])}" for measure in self.main_measures)
        return f"<Scores of {counted(len(self.cases), self.unit)}, {name}: {values}>"

    @property
    def measures(self) -> Sequence[Measure]:
        return self.measure_set.measures

    @property
    def columns(self) -> list[Measure]:
        """The measures but those of single classes."""
        return [measure for measure in self.measures if measure.of_class is None]

    @property
    def main_measures(self) -> list[Measure]:
        return [measure for measure in self.measures if not measure.follows]

    @property
    def scores(self) -> dict[str, float] | None:
        """At the recipe's own setting. None for files that hold several segmentations."""
        return self.by_setting()[0].scores if self.settings[0] == OWN else None

    @cached_property
    def ods_settings(self) -> dict[str, str]:
        """For each measure, the setting that is best for the whole set."""
        totals = self.counts[:, self.first_choice :].sum(axis=0)
        choices = self.settings[self.first_choice :]
        return {each.key: choices[self.measure_set.merit(each, totals).argmax()] for each in self.measures}

    @property
    def ods(self) -> dict[str, float] | None:
        """Each measure at the one setting that is best for it."""
        scores = {line.name: line.scores for line in self.by_setting()}
        return {key: scores[setting][key] for key, setting in self.ods_settings.items()} if len(scores) > 1 else None

    @property
    def ois(self) -> dict[str, float] | None:
        """Each measure with every image at its own best setting."""
        if len(self.settings) == 1:
            return None
        counts, images, scores = self.counts[:, self.first_choice :], np.arange(len(self.cases)), {}
        for measure in self.measures:
            best = self.measure_set.merit(measure, counts).argmax(axis=1)
            scores[measure.key] = float(measure.value(counts[images, best].sum(axis=0)))
        return scores

    @property
    def shown_setting(self) -> str:
        """The recipe's own, or else the best by the first measure."""
        return OWN if self.settings[0] == OWN else self.ods_settings[self.measures[0].key]

    def summary(self) -> list[Line]:
        lines = [(OWN, self.scores, self.seconds[0]), ("ODS", self.ods, None), ("OIS", self.ois, None)]
        return [Line(name, scores, seconds) for name, scores, seconds in lines if scores]

    def by_setting(self) -> list[Line]:
        return list(map(Line, self.settings, map(self.measure_set.values, self.counts.sum(axis=0)), self.seconds))

    def by_image(self, setting: str | None = None) -> list[Line]:
        counts = self.counts[:, self.settings.index(setting or self.shown_setting)]
        return [Line(case.name, self.measure_set.values(row)) for case, row in zip(self.cases, counts, strict=True)]

    def by_class(self) -> dict[int, float]:
        """Each class's IoU at the shown setting. Empty unless the labels are semantic."""
        scores = self.by_setting()[self.settings.index(self.shown_setting)].scores
        return {each.of_class: scores[each.key] for each in self.measures if each.of_class is not None}

    def to_dict(self) -> dict[str, Any]:
        """A score that does not exist is None."""
        return _without_nan(
            {
                "measures": self.measure_set.name,
                "images": len(self.cases),
                "scores": self.scores,
                "seconds_per_image": self.seconds[0],
                "ods": self.ods,
                "ods_settings": self.ods and self.ods_settings,
                "ois": self.ois,
                "settings": [
                    {"setting": name, **scores, "seconds_per_image": s} for name, scores, s in self.by_setting()
                ],
                "per_image": [
                    {"path": line.name, "setting": self.shown_setting, **line.scores} for line in self.by_image()
                ],
                "notes": self.notes,
            }
        )


def _without_nan(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_nan(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_without_nan, data))
    return None if isinstance(data, float) and np.isnan(data) else data


def score_cases(contender: Contender, cases: Cases, measure_set: MeasureSet, first_choice: int = 0) -> Scoreboard:
    def check(case: Case) -> int:
        truth = measure_set.read_truth(case)[0]
        contender.check(case, truth.shape)
        case.scored_area(truth.shape)
        return truth.size

    def score(case: Case) -> dict[str, tuple[np.ndarray, float | None]]:
        truth = measure_set.read_truth(case)
        count, previous, row = measure_set.counter(truth, case.scored_area(truth[0].shape)), None, {}
        for setting, result, seconds in contender.attempts(case):
            if result is not previous:
                previous, counts = result, count(result)
            row[setting] = counts, sum(seconds) if seconds else None
        return row

    jobs = min(job_count(), max(1, _PIXELS_AT_ONCE // max(cases.check(check))))
    rows: list[dict[str, Any]] = []
    for row in track(parallel_map(score, cases.all, jobs), len(cases.all), f"{cases.unit.title()}s"):
        if rows and list(row) != list(rows[0]):
            raise DataError(
                f"{cases.all[0].name} has {counted(len(rows[0]), 'segmentation')}, but {cases.all[len(rows)].name} "
                f"has {len(row)}. Every image needs the same settings."
            )
        rows.append(row)
    settings = list(rows[0])
    counts = np.array([[row[setting][0] for setting in settings] for row in rows])
    seconds = [None if rows[0][s][1] is None else float(np.median([row[s][1] for row in rows])) for s in settings]
    return Scoreboard(
        measure_set, contender, cases.all, settings, counts, seconds, first_choice, cases.notes, jobs, cases.unit
    )
