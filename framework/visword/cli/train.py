"""`visword train`."""

import os
import time
from argparse import Namespace

from visword.cli.opening import open_recipe
from visword.cli.terminal import show, show_json
from visword.errors import ViswordError, warn
from visword.outputs import check_output
from visword.readers.datasets import find_images, read_dataset


def train(args: Namespace) -> None:
    start = time.perf_counter()
    pipeline = open_recipe(args.recipe, args)
    if pipeline.task == "segmentation":
        raise ViswordError(f"{args.recipe} needs no training. Use: visword segment {args.recipe} IMAGES -o DIR")
    if pipeline.task == "encoding" and os.path.isdir(args.data):
        paths, labels, groups = find_images([args.data], descriptors=pipeline.takes_descriptors), None, None
    else:
        data = read_dataset(args.data, group=args.group, descriptors=pipeline.takes_descriptors)
        if data.parts:
            whole, data = len(data), data.subset([i for i, part in enumerate(data.parts) if part == "train"])
            warn(f"Training on the train part alone; the other {whole - len(data):,} images are left for testing.")
        paths, labels, groups = data.paths, data.labels, data.groups
    check_output(args.output, "model", inputs=[args.recipe, args.data, *paths], force=args.force)
    pipeline.fit(paths, labels, groups, skip_bad=args.skip_bad).save(args.output, force=True)
    count, seconds = pipeline.fitted_.image_count_, time.perf_counter() - start
    classes = pipeline.classes_.tolist() if pipeline.task == "classification" else []
    if args.json:
        show_json({"model": args.output, "images": count, "classes": classes, "seconds": seconds})
    else:
        of_classes = f" of {len(classes):,} classes" if classes else ""
        show(f"Trained on {count:,} images{of_classes} in {seconds:.1f} s. Wrote {args.output}")
