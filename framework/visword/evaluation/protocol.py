"""Scores a recipe on splits of a data set, or a model on a test set."""

import time

import numpy as np

from visword.errors import DataError, ViswordError
from visword.evaluation.experiment import Data, Experiment, Protocol
from visword.evaluation.results import Evaluation, Trial
from visword.evaluation.splits import Split, Splitter
from visword.parallel import use_jobs
from visword.pipelines.classification import ClassificationPipeline, fingerprints
from visword.readers.listing import counted, some
from visword.progress import stage_times, track


def evaluate(
    pipeline: ClassificationPipeline,
    data: Data,
    test: Data | None = None,
    *,
    splits: int | None = None,
    train_per_class: int | None = None,
    test_per_class: int | None = None,
    skip_bad: bool = False,
) -> Evaluation:
    """Test a fitted pipeline on `data`, or train and test copies of an unfitted one.

    The splits are five folds by default; `splits` (ten) random ones with `train_per_class`; or the given one,
    with `test` or with data that holds train and test parts. Groups and identical files stay on one side.
    """
    if not isinstance(pipeline, ClassificationPipeline):
        raise ViswordError("Only a recipe or model whose task is classification can be evaluated.")
    protocol = Protocol(splits=splits, train_per_class=train_per_class, test_per_class=test_per_class)
    if pipeline.is_fitted and (test is not None or splits or train_per_class):
        raise DataError("A model is tested on one data set as it is. To train on splits, give a recipe.")
    settings, start = pipeline.checked(), time.perf_counter()
    with use_jobs(pipeline.jobs), stage_times() as seconds:
        experiment = Experiment(settings, data, test, skip_bad=skip_bad)
        if pipeline.is_fitted:
            model = pipeline
            text, split = "a trained model on a test set", _test_set(model, experiment, protocol)
            trials = [_try(model, experiment, split)]
        else:
            text, drawn = experiment.splits(protocol, settings.seed)
            trials = []
            for split in track(drawn, len(drawn), "Splits"):
                images, labels = experiment.images.subset(split.train), experiment.labels[split.train]
                groups = None if experiment.data.groups is None else np.array(experiment.data.groups)[split.train]
                model = settings.fit(images, labels, groups)
                trials.append(_try(model, experiment, split))
    if blank := sorted({experiment.data.paths[i] for t in trials for i in t.test[t.predicted < 0]}):
        experiment.notes.append(f"{counted(len(blank), 'image')} had no features and counted as wrong: {some(blank)}.")
    return Evaluation(
        protocol=text,
        classes=experiment.classes,
        paths=experiment.data.paths,
        truth=experiment.y,
        groups=experiment.groups,
        trials=trials,
        identical_files=experiment.identical_files,
        notes=experiment.notes,
        seconds={**seconds, "total": time.perf_counter() - start},
        model=model,
    )


def _try(model: ClassificationPipeline, experiment: Experiment, split: Split) -> Trial:
    numbers = {str(name): i for i, name in enumerate(experiment.classes)}
    columns = [numbers[str(label)] for label in model.classes_]
    scores = np.full((len(split.test), len(numbers)), -np.inf)
    predicted = np.full(len(split.test), -1)
    for i, prediction in enumerate(model.classify(experiment.images.subset(split.test))):
        if prediction.error:
            raise prediction.error
        scores[i, columns] = prediction.scores
        if prediction.has_features:
            predicted[i] = numbers[str(prediction.label)]
    margin = scores.max(axis=1) - scores[np.arange(len(scores)), experiment.y[split.test]]
    return Trial(split.train, split.test, predicted, margin)


def _test_set(model: ClassificationPipeline, experiment: Experiment, protocol: Protocol) -> Split:
    """The images to test a model on. It notes what the model has seen, and takes in the model's classes."""
    notes, known = experiment.notes, [str(label) for label in model.classes_]
    test = experiment.part("test") if experiment.data.parts else np.arange(len(experiment.y))
    if experiment.data.parts:
        notes.append("Only the test part of the data was scored.")
    splitter = Splitter(experiment.y, experiment.groups, experiment.classes, model.seed)
    test = splitter.at_most(test, protocol.test_per_class)
    tested = set(map(str, experiment.labels[test]))
    if unknown := sorted(tested - set(known)):
        if len(unknown) == len(tested):
            raise DataError(f"The model knows none of these classes. It knows {some(known)}.")
        notes.append(f"The model does not know the classes {some(unknown)}; their images count as wrong.")
    experiment.classes += [name for name in known if name not in map(str, experiment.classes)]
    digests = fingerprints(experiment.images.infos[i].digest for i in test)
    if seen := np.isin(digests, model.fitted_.seen_images_).sum():
        notes.append(f"The model was trained on {seen:,} of these {len(test):,} images, which inflates the score.")
    if experiment.data.groups is not None:
        groups = fingerprints({experiment.data.groups[i] for i in test})
        if seen := np.isin(groups, model.fitted_.seen_groups_).sum():
            notes.append(
                f"The model was trained on {seen:,} of these {len(groups):,} groups, which inflates the score."
            )
    return Split(np.empty(0, int), test)
