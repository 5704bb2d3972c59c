"""`visword train`."""

import os
import time
from argparse import Namespace
from typing import Any

from visword.cli.opening import open_recipe
from visword.cli.terminal import show, show_json
from visword.errors import ViswordError, warn
from visword.outputs import check_output
from visword.readers.datasets import find_images, read_dataset, read_groups
from visword.readers.pages import pages_or_file


def train(args: Namespace) -> None:
    start = time.perf_counter()
    pipeline = open_recipe(args.recipe, args)
    if pipeline.task == "segmentation":
        raise ViswordError(f"{args.recipe} needs no training. Use: visword segment {args.recipe} IMAGES -o DIR")
    paths, *known = _examples(args, pipeline)
    check_output(args.output, "model", inputs=[args.recipe, args.data, *paths], force=args.force)
    pipeline.fit(paths, *known, skip_bad=args.skip_bad).save(args.output, force=True)
    count, seconds = pipeline.fitted_.image_count_, time.perf_counter() - start
    classes = pipeline.classes_.tolist() if pipeline.task == "classification" else []
    if args.json:
        show_json({"model": args.output, "images": count, "classes": classes, "seconds": seconds})
    else:
        of_classes = f" of {len(classes):,} classes" if classes else ""
        show(f"Trained on {count:,} images{of_classes} in {seconds:.1f} s. Wrote {args.output}")


def _examples(args: Namespace, pipeline: Any) -> tuple[Any, ...]:
    """The images, then their labels and groups if the task can use them."""
    if pipeline.task == "retrieval":
        paths = find_images([args.data]) if os.path.isdir(args.data) else read_groups(args.data).paths
        return ([page for path in paths for page in pages_or_file(path, pipeline.read.settings())],)
    if pipeline.task == "encoding" and os.path.isdir(args.data):
        return (find_images([args.data], descriptors=pipeline.takes_descriptors),)
    data = read_dataset(args.data, group=args.group, descriptors=pipeline.takes_descriptors)
    if data.parts:
        whole, data = len(data), data.subset([i for i, part in enumerate(data.parts) if part == "train"])
        warn(f"Training on the train part alone; the other {whole - len(data):,} images are left for testing.")
    return data.paths, data.labels, data.groups
