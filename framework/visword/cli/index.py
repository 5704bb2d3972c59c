"""`visword index`, and its actions add, remove, sync and rebuild."""

import time
from argparse import Namespace

from visword.cli.opening import open_either
from visword.cli.terminal import show, show_json
from visword.errors import ViswordError
from visword.indexes.store import ImageIndex, open_index

_ACTIONS = ("add", "remove", "sync", "rebuild")


def index(args: Namespace) -> int:
    start = time.perf_counter()
    name, result = _change(args) if args.recipe in _ACTIONS else _create(args)
    changes, total, seconds = result.changes, len(result), time.perf_counter() - start
    counts = {kind: getattr(changes, kind) for kind in ("added", "updated", "moved", "removed")}
    if args.json:
        errors = [{"path": error.name, "cause": error.cause} for error in changes.errors]
        show_json({"index": name, "images": total, **counts, "errors": errors, "seconds": seconds})
    else:
        counts["left out"] = len(changes.errors)
        done = ", ".join(f"{kind} {count:,}" for kind, count in counts.items() if count) or "found nothing to change"
        show(f"{done.capitalize()} in {seconds:.1f} s. {name} holds {total:,} image{'s' * (total != 1)}.")
    return 1 if changes.errors else 0


def _create(args: Namespace) -> tuple[str, ImageIndex]:
    if not (args.images and args.output):
        raise ViswordError(
            "Expected: visword index RECIPE IMAGES... -o INDEX, "
            f"or: visword index {'|'.join(_ACTIONS)} INDEX [IMAGES...]"
        )
    return args.output, ImageIndex.create(args.output, open_either(args.recipe, args), args.images, force=args.force)


def _change(args: Namespace) -> tuple[str, ImageIndex]:
    action = args.recipe
    form = {"sync": "INDEX [IMAGES...]", "rebuild": "INDEX"}.get(action, "INDEX IMAGES...")
    fits = {"sync": len(args.images) >= 1, "rebuild": len(args.images) == 1}.get(action, len(args.images) >= 2)
    if not fits or args.output:
        raise ViswordError(f"Expected: visword index {action} {form}")
    name, *images = args.images
    if args.set or args.seed is not None:
        raise ViswordError(
            f"An index keeps its settings. To change them: visword index RECIPE IMAGES... -o {name} --force --set ..."
        )
    opened = open_index(name, jobs=args.jobs)
    if action == "rebuild":
        opened.rebuild()
    else:
        getattr(opened, action)(images)
    return name, opened
