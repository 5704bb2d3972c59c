"""`visword plugins new` and `visword plugins check`."""

import shlex
from argparse import Namespace
from collections import Counter
from dataclasses import asdict

from visword.cli.terminal import show, show_json, show_table


def new_plugin(args: Namespace) -> None:
    from visword.scaffold import write_plugin

    plugin = write_plugin(args.package, args.kind)
    if args.json:
        show_json(asdict(plugin))
        return
    folder = shlex.quote(plugin.folder if "/" in plugin.folder else f"./{plugin.folder}")
    show(f"Wrote {plugin.folder}, with the {plugin.kind} '{plugin.name}' and the recipe '{plugin.recipe}'. Next:\n")
    show(f"  pip install -e {folder}\n  visword plugins check {plugin.package}\n  pytest {folder}")


def check_plugin(args: Namespace) -> int:
    from visword.progress import track
    from visword.testing import checks

    found = checks(args.package)
    counts = Counter(check.outcome.status for check in track(found, len(found), "Checking"))
    totals = {status: counts[status] for status in ("passed", "failed", "skipped")}  # type: ignore[index]
    if args.json:
        rows = [
            {"kind": c.kind, "name": c.component, "check": c.name, "status": c.outcome[0], "message": c.outcome[1]}
            for c in found
        ]
        show_json({"package": args.package, "ok": not totals["failed"], **totals, "checks": rows})
    else:
        names: dict[tuple[str, str, str], list[str]] = {}
        for check in found:
            names.setdefault((check.kind, check.component, check.outcome.status), []).append(check.name)
        show_table(("kind", "name", "result", "checks"), ([*key, ", ".join(each)] for key, each in names.items()))
        for check in found:
            if check.outcome.status == "failed" or (check.outcome.status == "skipped" and not check.needs):
                show(f"\n{check.report()}")
        show("\n" + ", ".join(f"{count:,} {status}" for status, count in totals.items()) + ".")
    return 1 if totals["failed"] else 0
