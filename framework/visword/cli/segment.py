"""`visword segment`."""

import os
from argparse import Namespace
from typing import Any

from visword.cli.opening import open_recipe
from visword.cli.terminal import say, show, show_json
from visword.errors import DataError, ImageError, RecipeError, ViswordError
from visword.parallel import parallel_map
from visword.pipelines.region_files import EXTRAS, check_files, distinct_stems, find_originals, write_files
from visword.progress import track
from visword.readers.listing import counted


def segment(args: Namespace) -> int:
    pipeline = open_recipe(args.recipe, args)
    if pipeline.task != "segmentation":
        raise ViswordError(f"{args.recipe} is a recipe for {pipeline.task}. For segmentation, try: regions")
    if pipeline.segmenter.takes_clips:
        from visword.cli.segment_clips import segment_clips

        return segment_clips(pipeline, args)
    paths, extras = find_originals(args.images), [name for name in EXTRAS if getattr(args, name)]
    stems = [os.path.join(args.output, stem) for stem in distinct_stems(paths)]
    for stem in stems:
        check_files(stem, extras, force=args.force)
    pipeline.set_params(jobs=None)  # the threads are shared out here

    def work(i: int) -> dict[str, Any] | str:
        try:
            found = pipeline.segment(paths[i])
        except ImageError as error:
            return str(error)
        except RecipeError:
            raise
        except ViswordError as error:
            return f"{paths[i]}: {error}"
        return {"path": paths[i], "regions": found.count, "files": write_files(found, stems[i], extras)}

    done = []
    for result in track(parallel_map(work, range(len(paths)), args.jobs), len(paths), "Segmenting"):
        if isinstance(result, str):
            say(f"Error: {result}")
        else:
            done.append(result)
    if not done:
        raise DataError("No image could be segmented, so nothing was written.")
    if args.json:
        show_json(done)
    else:
        regions = counted(sum(result["regions"] for result in done), "region")
        show(f"Divided {counted(len(done), 'image')} into {regions}. Wrote them to {args.output}")
    return int(len(done) < len(paths))
