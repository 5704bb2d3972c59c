"""`visword demo`."""

import io
from argparse import Namespace
from pathlib import Path

from visword.cli.opening import open_recipe
from visword.cli.scores import show_scores
from visword.cli.terminal import show, show_json
from visword.evaluation.protocol import evaluate
from visword.outputs import PICTURE_MARK, check_output, writing
from visword.parallel import parallel_map
from visword.progress import track
from visword.readers.datasets import Dataset
from visword.report import write_report
from visword.scenes import SCENES, draw_scene

_PER_CLASS = {"train": 20, "test": 15}


def demo(args: Namespace) -> None:
    pipeline, folder = open_recipe("spm", args), Path(args.output)
    model, report = folder / "model.vw", folder / "report.html"
    check_output(model, "model", force=args.force)
    check_output(report, "report", force=args.force)
    result = evaluate(pipeline, _draw_dataset(folder / "images", pipeline.seed, args))
    result.model.save(model, force=True)
    write_report(result, report, title="Demo: spm on drawn landscapes", force=True)
    if args.json:
        show_json(result.to_dict() | {"model": str(model), "report": str(report)})
        return
    show_scores(result)
    show(f"\nOpen the report: {report.resolve().as_uri()}")
    show(f"The pictures are in {folder / 'images'} and the model is {model}. For your own images, one folder a class:")
    show("  visword train spm FOLDER -o model.vw\n  visword predict model.vw MORE_IMAGES")


def _draw_dataset(folder: Path, seed: int, args: Namespace) -> Dataset:
    plan = [(part, name, i) for part, count in _PER_CLASS.items() for name in SCENES for i in range(count)]
    paths = [str(folder / part / name / f"{name}{i:02}.jpg") for part, name, i in plan]
    for path in paths:
        check_output(path, "picture", force=args.force)

    def draw(n: int) -> None:
        data = io.BytesIO()
        draw_scene(plan[n][1], [seed, n]).save(data, "JPEG", quality=90, comment=PICTURE_MARK)
        with writing(paths[n]) as file:
            file.write(data.getvalue())

    list(track(parallel_map(draw, range(len(plan)), args.jobs), len(plan), "Drawing"))
    return Dataset(paths=paths, labels=[p[1] for p in plan], groups=None, parts=[p[0] for p in plan], notes=[])
