"""`visword train`."""

import os
import time
from argparse import Namespace
from typing import Any

from visword.cli.opening import open_recipe
from visword.cli.terminal import show, show_json
from visword.errors import DataError, ViswordError, warn
from visword.outputs import check_output
from visword.pipelines.region_files import find_originals
from visword.readers.companions import Companions
from visword.readers.datasets import find_images, read_dataset, read_groups
from visword.readers.listing import counted
from visword.readers.pages import pages_or_file


def train(args: Namespace) -> None:
    start = time.perf_counter()
    pipeline = open_recipe(args.recipe, args)
    if pipeline.task == "segmentation":
        raise ViswordError(f"{args.recipe} needs no training. Use: visword segment {args.recipe} IMAGES -o DIR")
    is_semantic = pipeline.task == "semantic"
    if not is_semantic and (args.truth or args.images):
        extra = "--truth" if args.truth else "More than one input"
        raise ViswordError(f"{extra} is for semantic recipes, but the task of {args.recipe} is {pipeline.task}.")
    paths, *known = _images_and_masks(args) if is_semantic else _examples(args, pipeline)
    inputs = [args.recipe, args.data, *paths, *(known[0] if is_semantic else ())]
    check_output(args.output, "model", inputs=inputs, force=args.force)
    pipeline.fit(paths, *known, skip_bad=args.skip_bad).save(args.output, force=True)
    count, seconds = pipeline.fitted_.image_count_, time.perf_counter() - start
    classes = pipeline.classes_.tolist() if is_semantic or pipeline.task == "classification" else []
    colors = pipeline.colors_ if is_semantic else None
    if args.json:
        result = {"model": args.output, "images": count, "classes": classes, "seconds": seconds}
        show_json(result | ({"colors": colors} if colors else {}))
    else:
        of_classes = f" of {len(classes):,} classes" if classes else ""
        show(f"Trained on {counted(count, 'image')}{of_classes} in {seconds:.1f} s. Wrote {args.output}")
        if colors:
            show("Classes: " + ", ".join(f"{number} is {color}" for number, color in enumerate(colors, 1)))


def _images_and_masks(args: Namespace) -> tuple[list[str], list[str]]:
    """Images that have no mask are left out, since one often paints only a few."""
    if not args.truth:
        raise ViswordError(f"{args.recipe} learns from label masks. Add --truth DIR, with a mask named as each image.")
    if args.group:
        raise ViswordError("--group is for classification; a semantic recipe has no use for groups.")
    masks = Companions(args.truth, "mask")
    found, problems = masks.match(masks.images_among(find_originals([args.data, *args.images])))
    reasons = [f"{path}: {problem}" for path, problem in problems.items()]
    if not found:
        raise DataError(f"No image has a mask. {reasons[0]}." if reasons else "These images are all masks.")
    if reasons:
        warn(f"Left out {counted(len(reasons), 'image')} with no mask. The first is {reasons[0]}.")
    return sorted(found), [found[path] for path in sorted(found)]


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
