"""Run visword beside its peers, and print times, quality, peak memory and ratios as Markdown."""

import argparse
import os
import sys

from harness import catalog, peers
from harness.blas import clear_overrides
from harness.data import data_set
from harness.results import CannotRun, machine, table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="benchmarks or topics; all but the long ones if none")
    parser.add_argument("--list", action="store_true", help="list the benchmarks and stop")
    parser.add_argument("--here", action="store_true", help="use the current environment and install nothing")
    options = parser.parse_args()
    if options.list:
        for benchmark in catalog.discover():
            print(f"{benchmark.topic:<12} {benchmark.name:<14} {benchmark.summary}")
        return 0
    try:
        chosen = catalog.select(options.names)
        data_set("")
        if not options.here:
            python = str(peers.install())
            os.execv(python, [python, __file__, "--here", *options.names])
    except CannotRun as reason:
        parser.exit(2, f"{reason}\n")
    return report(chosen)


def report(chosen: list[catalog.Benchmark]) -> int:
    """Print the results. One benchmark that fails costs the exit status, not the others' figures."""
    clear_overrides()
    rows, notes, status = [], [], 0
    for benchmark in chosen:
        print(f"Running {benchmark.name}", file=sys.stderr)
        try:
            rows += benchmark.run()
        except CannotRun as reason:
            notes.append(f"Skipped `{benchmark.name}`: {reason}")
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            notes.append(f"Failed `{benchmark.name}`: {type(error).__name__}: {error}")
            status = 1
    print(machine(), *([table(rows)] if rows else []), *notes, sep="\n\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
