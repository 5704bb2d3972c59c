"""`visword explain`."""

from argparse import Namespace
from pathlib import PurePath

from visword.cli.opening import open_encoder
from visword.cli.terminal import show, show_json
from visword.errors import ViswordError, warn
from visword.outputs import check_output
from visword.report import write_report


def explain(args: Namespace) -> None:
    model = open_encoder(args.model, args)
    if model.task != "classification":
        raise ViswordError(f"{args.model} is an {model.task} model, and has no classes to explain.")
    output = args.output or f"{PurePath(args.image).stem}.explained.html"
    check_output(output, "report", inputs=[args.model, args.image], force=args.force)
    why = model.explain(args.image, args.label, args.data)
    if why.note:
        warn(why.note)
    write_report(why, output, force=True)
    if args.json:
        show_json(why.to_dict() | {"output": output})
        return
    show(f"{args.image} is taken for {why.predicted}.")
    if why.exact:
        parts = f": {why.evidence.sum():.3f} from the heat map and a bias of {why.bias:.3f}."
    else:
        parts = f". The heat map is an approximation by occlusion, because {why.why_approximate}."
    show(f"The score for {why.label} is {why.score:.3f}{parts}\nWrote {output}")
