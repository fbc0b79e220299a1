"""Measures, stores the results, and writes them into the docs."""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import psutil

from bench import batches, fresh_clone, large, reads, report, runs, starts, usage
from groundplan.adapters.tools import toolchain
from support.isolation import isolate

PARTS = {
    "vpc": runs.vpc,
    "pet": runs.pet,
    "crowd": runs.crowd,
    "blueprint": batches.blueprint,
    "file": batches.long_file,
    "fresh-clone": fresh_clone.fresh_clone,
    "webhook": runs.webhook,
    "cold-start": starts.cold_start,
    "reads": reads.reads,
    "long": reads.long_reads,
    "large": large.large,
    "up": starts.up,
    "help": starts.command_line,
}
USAGE = "usage"


def prepare() -> None:
    """Default settings on two cores. Python keeps compiled files, as when installed."""
    isolate("GROUNDPLAN_", "TF_", "PYTHONDONT")
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def machine() -> str:
    processors = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.+)", processors.read_text() if processors.exists() else "")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return (
        f"{cores} cores of {name[1] if name else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, AWS provider {toolchain.PROVIDERS['aws']}"
    )


def measure(name: str, results: report.Results) -> None:
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="groundplan-bench-") as folder:
        if name == USAGE:
            results.usage = usage.usage(Path(folder))
        else:
            figures = list(PARTS[name](Path(folder)))
            took = round(time.monotonic() - started)
            part = report.Part(date=str(date.today()), machine=machine(), seconds=took, figures=figures)
            parts = results.parts | {name: part}
            results.parts = {each: parts[each] for each in PARTS if each in parts}
    print(f"{name}: measured in {time.monotonic() - started:.0f} s", file=sys.stderr)


def main() -> None:
    names = [*PARTS, USAGE]
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(names)}; by default all but long")
    parser.add_argument("--report", action="store_true", help="measure nothing, and only write the docs")
    parser.add_argument("--results", type=Path, help="another file for the results; the docs are left alone")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part named {', '.join(sorted(unknown))}")
    prepare()
    file = options.results or report.RESULTS
    if not (file.is_file() if options.report else file.parent.is_dir()):
        parser.error(f"there is no {file if options.report else file.parent}")
    results = report.Results.model_validate_json(file.read_text() if file.exists() else "{}")
    for name in [] if options.report else options.parts or [name for name in names if name != "long"]:
        measure(name, results)
        file.write_text(results.model_dump_json(indent=1) + "\n")
    print(report.text(results))
    if not options.results:
        report.publish(results)


if __name__ == "__main__":
    main()
