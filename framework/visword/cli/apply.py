"""`visword predict` and `visword encode`."""

import os
import sys
import zipfile
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from visword.cli.opening import open_encoder
from visword.cli.terminal import printable, say, show, show_json, stop_bars
from visword.errors import DataError, ViswordError, warn
from visword.matrices import is_sparse, stack_rows
from visword.outputs import (
    GROUP_COLUMNS,
    PREDICTION_COLUMNS,
    PROBABILITY_PREFIX,
    VECTORS_MARK,
    check_output,
    write_table,
    writing,
)
from visword.pipelines.modelfile import write_arrays
from visword.pipelines.predictions import GroupPrediction, Prediction, by_group
from visword.readers.datasets import find_images
from visword.readers.groups import groups_by_pattern
from visword.readers.listing import counted


class _Readable:
    """The results of the images that could be read. The others are named on standard error, and counted."""

    def __init__(self, results: Iterable[Any], total: int) -> None:
        self.results, self.total, self.failures = results, total, 0

    def __iter__(self) -> Iterator[Any]:
        for result in self.results:
            if result.error:
                self.failures += 1
                say(f"Error: {result.error}")
                continue
            if not result.has_features:
                warn(f"{result.name}: no features were found, so there is no answer for it.")
            yield result
        if self.failures == self.total:
            raise DataError("No image could be read, so nothing was written.")

    @property
    def status(self) -> int:
        return 1 if self.failures else 0


def predict(args: Namespace) -> int:
    model = open_encoder(args.model, args)
    if model.task != "classification":
        raise ViswordError(f"{args.model} is an {model.task} model and has no classes. Use: visword encode")
    paths = _inputs(args, model, "table of predictions")
    if args.probabilities:
        model.calibration()  # refuse before the work
    groups = args.group is not None and _groups(args.group, paths)
    results = _Readable(model.classify(paths), len(paths))
    found: Iterable[Any] = _noting_unusual(results)
    if groups:
        found = by_group(((groups[each.name], each) for each in found), model.classes_)
    own = GROUP_COLUMNS if groups else PREDICTION_COLUMNS
    classes = model.classes_.tolist() if args.probabilities else []
    columns = [*own, *(f"{PROBABILITY_PREFIX}{name}" for name in classes)]
    rows: Iterable[list[Any]] = (_row(each, own, len(classes)) for each in found)
    if args.json or not args.output:
        rows = list(rows)  # standard output may share the screen with a bar
        stop_bars()
    if args.output:
        with writing(args.output, text=True) as file:
            write_table(file, columns, rows)
    if args.json:
        show_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif args.output:
        count = len(found) if isinstance(found, list) else len(paths) - results.failures
        show(f"Wrote {count:,} predictions to {args.output}")
    else:
        write_table(sys.stdout, columns, rows, printable if sys.stdout.isatty() else str)
    return results.status


def _groups(pattern: str, paths: list[str]) -> dict[str, str]:
    return dict(zip(paths, groups_by_pattern(pattern, [path.replace(os.sep, "/") for path in paths]), strict=True))


def _noting_unusual(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    count = 0
    for prediction in predictions:
        count += bool(prediction.unusual)
        yield prediction
    if count:
        warn(f"Found {counted(count, 'image')} unlike those of training. The column 'unusual' says how.")


def _row(result: Prediction | GroupPrediction, own: Sequence[str], classes: int) -> list[Any]:
    chances = [None] * classes if result.probabilities is None else result.probabilities[:classes].tolist()
    cells = [result.score, *(getattr(result, column) for column in own[3:]), *chances]
    return [result.name, result.label, *(round(cell, 6) if isinstance(cell, float) else cell for cell in cells)]


def encode(args: Namespace) -> int:
    model = open_encoder(args.model, args)
    paths = _inputs(args, model, "set of vectors")
    results = _Readable(model.encode(paths), len(paths))
    names = []

    def rows() -> Iterator[Any]:
        for result in results:
            names.append(result.name)
            yield result.vector

    vectors = stack_rows(rows(), len(paths))
    arrays = {"vectors": vectors}
    if is_sparse(vectors):  # as scipy.sparse.load_npz reads it
        arrays = {name: getattr(vectors, name) for name in ("data", "indices", "indptr", "shape", "format")}
    with writing(args.output) as file, zipfile.ZipFile(file, "w") as archive:
        archive.comment = VECTORS_MARK
        write_arrays(archive, {f"{name}.npy": np.asarray(a) for name, a in (arrays | {"paths": names}).items()})
    if args.json:
        show_json({"output": args.output, "images": len(names), "width": vectors.shape[1]})
    else:
        show(f"Wrote {len(names):,} vectors of {vectors.shape[1]:,} values to {args.output}")
    return results.status


def _inputs(args: Namespace, model: Any, kind: str) -> list[str]:
    paths = find_images(args.images, descriptors=model.takes_descriptors)
    if args.output:
        check_output(args.output, kind, inputs=[args.model, *paths], force=args.force)
    return paths
