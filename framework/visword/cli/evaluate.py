"""`visword evaluate`."""

from argparse import Namespace

from visword.cli.opening import open_either
from visword.cli.terminal import show, show_json, show_table
from visword.errors import ViswordError
from visword.evaluation import protocol
from visword.evaluation.results import Evaluation, percent
from visword.outputs import check_output
from visword.readers.datasets import read_dataset
from visword.report import write_report


def evaluate(args: Namespace) -> None:
    if len(args.datasets) > 2:
        raise ViswordError(f"Expected one data set, or one to train and one to test, but got {len(args.datasets)}.")
    pipeline = open_either(args.recipe, args)
    data = [read_dataset(path, group=args.group) for path in args.datasets]
    if args.report:
        inputs = [args.recipe, *args.datasets, *(path for dataset in data for path in dataset.paths)]
        check_output(args.report, "report", inputs=inputs, force=args.force)
    result = protocol.evaluate(
        pipeline,
        *data,
        splits=args.splits,
        train_per_class=args.train_per_class,
        test_per_class=args.test_per_class,
        skip_bad=args.skip_bad,
    )
    if args.json:
        show_json(result.to_dict())
    else:
        show_scores(result)
    if args.report:
        write_report(result, args.report, title=f"{args.recipe} on {' and '.join(args.datasets)}", force=True)
        if not args.json:
            show(f"\nWrote {args.report}")


def show_scores(result: Evaluation) -> None:
    rows = zip(
        result.classes,
        map(percent, result.precision),
        map(percent, result.recall),
        result.support,
        strict=True,
    )
    show_table(("class", "precision", "recall", "tests"), rows, numbers_from=1)
    show("\nSeconds: " + ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in result.seconds.items()))
    low, high = map(percent, result.interval)
    spread = "" if result.deviation is None else f"; deviation between splits {percent(result.deviation)}"
    show(
        f"\nMean per-class accuracy: {percent(result.mean_per_class_accuracy)} (95 % interval {low} to {high}{spread})"
    )
    show(f"Overall accuracy:        {percent(result.overall_accuracy)}")
    show(f"Chance:                  {percent(result.chance)}")
    show(f"Tested:                  {result.unit}")
    show(f"Protocol:                {result.protocol}")
    for note in result.notes:
        show(f"Note: {note}")
