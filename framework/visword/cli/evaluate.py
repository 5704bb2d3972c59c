"""`visword evaluate` and `visword tune`."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from visword.cli import evaluate_regions, evaluate_search
from visword.cli.opening import is_model, names_index, open_either, open_recipe, overrides
from visword.cli.scores import show_comparison, show_scores, show_tuning
from visword.cli.terminal import show, show_json
from visword.errors import ViswordError
from visword.evaluation import comparison, protocol, tuning
from visword.evaluation.grid import classifying, parse_grid
from visword.evaluation.results import Evaluation
from visword.evaluation.segmentation import is_results
from visword.outputs import RESULT_COLUMNS, SPLIT_COLUMNS, check_output, write_table, writing
from visword.pipelines.segmentation import SegmentationPipeline
from visword.readers.datasets import Dataset, read_dataset, read_groups
from visword.report import write_report

_CLASSIFICATION_OPTIONS = ("splits", "train_per_class", "test_per_class", "splits_csv", "tune")


def evaluate(args: Namespace) -> None:
    is_stored = is_model(args.recipe) or names_index(args.recipe)
    finished = not is_stored and is_results(args.recipe, with_images=bool(args.datasets))
    pipeline = None if finished else open_either(args.recipe, args)
    if pipeline is None or isinstance(pipeline, SegmentationPipeline):
        outputs = _evaluate_regions(args, finished, pipeline if is_stored else None)
    elif given := [name for name in evaluate_regions.OPTIONS if getattr(args, name)]:
        raise ViswordError(f"--{given[0]} is for segmentation, but the task of {args.recipe} is {pipeline.task}.")
    elif pipeline.task == "retrieval":
        outputs = _evaluate_search(args, pipeline)
    else:
        outputs = _evaluate_classes(args, pipeline)
    if any(outputs.values()) and not args.json:
        show(f"\nWrote {', '.join(filter(None, outputs.values()))}")


def _evaluate_regions(args: Namespace, finished: bool, model: Any) -> dict[str, str | None]:
    if finished and not args.truth:
        raise ViswordError(f"{args.recipe} is not a recipe or a model. To score its segmentations, add --truth DIR.")
    if not args.truth or not (finished or args.datasets):
        raise ViswordError(f"Give images and their true regions: visword evaluate {args.recipe} IMAGES --truth DIR")
    _refuse_options(args, [*_CLASSIFICATION_OPTIONS, "group"], "Segmentation scores every image once.")
    grid, outputs = _grid(args, "grid"), {"report": args.report, "table of scores": args.results_csv}
    hints = [hint for hint in (args.box, args.scribbles, args.trimap) if isinstance(hint, str)]
    _check_outputs(outputs, args, [*args.datasets, args.truth, *hints, *grid.get("recipe", [])], [])
    evaluate_regions.score(args, model, grid)
    return outputs


def _evaluate_search(args: Namespace, pipeline: Any) -> dict[str, str | None]:
    _refuse_options(args, _CLASSIFICATION_OPTIONS, "In retrieval, every image is a query for the rest of its group.")
    if len(args.datasets) != 1:
        raise ViswordError(f"Give one set of images in groups: visword evaluate {args.recipe} DATA [--group REGEX]")
    if pipeline.is_fitted and args.grid:
        raise ViswordError("An index or a model is tested as it is. To try other settings, give a recipe.")
    data, grid = read_groups(args.datasets[0], group=args.group), _grid(args, "grid")
    outputs = {"report": args.report, "table of scores": args.results_csv}
    _check_outputs(outputs, args, [*args.datasets, *grid.get("recipe", [])], [data])
    evaluate_search.score(args, args.recipe if grid or names_index(args.recipe) else pipeline, data, grid)
    return outputs


def _refuse_options(args: Namespace, names: Sequence[str], reason: str) -> None:
    for name in names:
        if getattr(args, name) not in (None, []):
            advice = "To compare settings, use --grid." if name == "tune" else reason
            raise ViswordError(f"--{name.replace('_', '-')} is for classification. {advice}")


def _evaluate_classes(args: Namespace, pipeline: Any) -> dict[str, str | None]:
    if not 1 <= len(args.datasets) <= 2:
        raise ViswordError(f"Expected one data set, or one to train and one to test, but got {len(args.datasets)}.")
    if is_model(args.recipe) and (args.grid or args.tune):
        raise ViswordError("A model is tested as it is. To try other settings, give a recipe.")
    grid = _grid(args, "grid")
    options = {name: getattr(args, name) for name in ("splits", "train_per_class", "test_per_class", "skip_bad")}
    options["tune"] = _grid(args, "tune")
    if "recipe" in options["tune"]:  # the changes of --set hold for each of them
        options["tune"] = {key: [value] for key, value in overrides(args).items()} | options["tune"]
    data = [read_dataset(path, group=args.group, descriptors=pipeline.takes_descriptors) for path in args.datasets]
    outputs = {"report": args.report, "table of splits": args.splits_csv, "table of results": args.results_csv}
    _check_outputs(outputs, args, [*args.datasets, *grid.get("recipe", [])], data)

    result: Any
    if grid:
        result = comparison.compare(args.recipe, *data, grid=grid, overrides=overrides(args), jobs=args.jobs, **options)
        rows = [(row.label, row.result) for row in result.rows]
    else:
        result = protocol.evaluate(pipeline, *data, **options)
        rows = [(args.recipe, result)]
    try:
        if args.json:
            show_json(result.to_dict())
        else:
            (show_comparison if grid else show_scores)(result)
    finally:  # a closed pipe must not cost the files
        _write_files(result, rows, args)
    return outputs


def _write_files(result: Any, rows: list[tuple[str, Evaluation]], args: Namespace) -> None:
    if args.splits_csv:
        with writing(args.splits_csv, text=True) as file:
            write_table(file, SPLIT_COLUMNS, _split_rows(rows[0][1]))
    if args.results_csv:
        with writing(args.results_csv, text=True) as file:
            write_table(file, RESULT_COLUMNS, (line for row in rows for line in _result_rows(*row)))
    if args.report:
        subject = "Comparison" if args.grid else args.recipe
        write_report(result, args.report, title=f"{subject} on {' and '.join(args.datasets)}", force=True)


def tune(args: Namespace) -> None:
    descriptors = classifying(open_recipe(args.recipe, args)).takes_descriptors
    grid, data = _grid(args, "grid"), read_dataset(args.data, group=args.group, descriptors=descriptors)
    _check_outputs({"tuned recipe": args.output}, args, [args.data, *grid.get("recipe", [])], [data])
    result = tuning.tune(
        args.recipe, data, grid, overrides=overrides(args), splits=args.splits, skip_bad=args.skip_bad, jobs=args.jobs
    )
    result.save(args.output, force=True)
    if args.json:
        scored = zip(result.candidates, result.scores.tolist(), strict=True)
        rows = [{"settings": candidate.values, "mean_per_class_accuracy": score} for candidate, score in scored]
        show_json({"best": result.winner.values, "rows": rows, "unit": result.unit, "notes": result.notes})
    else:
        show_tuning(result)
        show(f"\nWrote {args.output}")


def _grid(args: Namespace, option: str) -> dict[str, list[Any]]:
    """Among whole recipes, the command's own comes first."""
    grid = parse_grid(getattr(args, option), f"--{option}")
    if "recipe" in grid:
        grid["recipe"] = list(dict.fromkeys([args.recipe, *grid["recipe"]]))
    return grid


def _check_outputs(outputs: dict[str, str | None], args: Namespace, inputs: list[str], data: list[Dataset]) -> None:
    named = {kind: path for kind, path in outputs.items() if path}
    if len({os.path.realpath(path) for path in named.values()}) < len(named):
        raise ViswordError("Each output needs a file of its own.")
    inputs = [args.recipe, *inputs, *(path for dataset in data for path in dataset.paths)]
    for kind, path in named.items():
        check_output(path, kind, inputs=inputs, force=args.force)


def _split_rows(result: Evaluation) -> Iterator[tuple[Any, ...]]:
    for number, trial in enumerate(result.trials):
        for part, images in (("train", trial.train), ("test", trial.test)):
            for i in images:
                yield number, part, result.paths[i], result.classes[result.truth[i]], result.groups[i]


def _result_rows(setting: str, result: Evaluation) -> Iterator[tuple[Any, ...]]:
    names = [*result.classes, ""]
    for number, trial in enumerate(result.trials):
        for i, found in zip(trial.test, trial.predicted, strict=True):
            yield setting, number, result.paths[i], names[result.truth[i]], names[found], int(found == result.truth[i])
