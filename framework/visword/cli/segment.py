"""`visword segment`."""

import os
from argparse import Namespace
from typing import Any

from visword.cli.opening import open_either
from visword.cli.terminal import say, show, show_json
from visword.errors import DataError, ImageError, RecipeError, ViswordError
from visword.parallel import parallel_map
from visword.pipelines.hint_files import HintFiles
from visword.pipelines.region_files import EXTRAS, check_files, distinct_stems, find_originals, write_files
from visword.pipelines.segmentation import SegmentationPipeline
from visword.progress import track
from visword.readers.listing import counted


def segment(args: Namespace) -> int:
    given = HintFiles(args.box, args.scribbles, args.trimap, args.colors)
    pipeline = _open(args, given)
    if pipeline.segmenter.takes_clips:
        from visword.cli.segment_clips import segment_clips

        return segment_clips(pipeline, args)
    images, extras = given.images_among(find_originals(args.images)), [name for name in EXTRAS if getattr(args, name)]
    hints, problems = given.match(images)
    stems = {path: os.path.join(args.output, stem) for path, stem in zip(images, distinct_stems(images), strict=True)}
    files = given.files()
    for path in hints:
        check_files(stems[path], extras, force=args.force, hints=files)
    for path, problem in problems.items():
        say(f"Error: {path}: {problem}")
    options = {"foreground": True} if args.cutout else {}
    pipeline.set_params(jobs=None)  # the threads are shared out here

    def work(path: str) -> dict[str, Any] | str:
        try:
            found = pipeline.segment(path, **hints[path], **options)
        except ImageError as error:
            return str(error)
        except RecipeError:
            raise
        except ViswordError as error:
            return f"{path}: {error}"
        return {"path": path, "regions": found.count, "files": write_files(found, stems[path], extras)}

    done = []
    for result in track(parallel_map(work, list(hints), args.jobs), len(hints), "Segmenting"):
        if isinstance(result, str):
            say(f"Error: {result}")
        else:
            done.append(result)
    if not done:
        raise DataError("No image could be segmented, so nothing was written.")
    if args.json:
        show_json(done)
    elif pipeline.segmenter.numbered or pipeline.task == "semantic":
        show(f"Segmented {counted(len(done), 'image')}. Wrote the results to {args.output}")
    else:
        regions = counted(sum(result["regions"] for result in done), "region")
        show(f"Divided {counted(len(done), 'image')} into {regions}. Wrote them to {args.output}")
    return int(len(done) < len(images))


def _open(args: Namespace, given: HintFiles) -> Any:
    pipeline = open_either(args.recipe, args)
    if not isinstance(pipeline, SegmentationPipeline):
        kind = "model" if pipeline.is_fitted else "recipe"
        raise ViswordError(f"{args.recipe} is a {kind} for {pipeline.task}. For segmentation, try: regions")
    if pipeline.task == "semantic" and not pipeline.is_fitted:
        raise ViswordError(
            f"{args.recipe} needs training. Run: visword train {args.recipe} IMAGES --truth DIR -o MODEL"
        )
    pipeline.check_hints(**vars(given))
    if args.cutout and not pipeline.segmenter.numbered:
        raise ViswordError(f"{args.recipe} marks no object, so there is none for --cutout. Try grabcut or matting.")
    return pipeline
