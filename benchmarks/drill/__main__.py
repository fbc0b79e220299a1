"""`make drill`."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from drill.checks import findings
from drill.course import drill, figures
from support.isolation import isolate


def main():
    parser = argparse.ArgumentParser(
        prog="make drill ARGS=...", description="Put runs through injected faults."
    )
    parser.add_argument("--runs", type=int, default=1000, help="the least number of runs")
    parser.add_argument("--networks", type=int, default=3, help="resources that use the AWS provider")
    parser.add_argument("--platform-kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    isolate()

    folder, began = Path(tempfile.mkdtemp(prefix="groundplan-drill-")), time.monotonic()
    evidence, struck = drill(folder, **vars(options), say=lambda line: print(line, file=sys.stderr))
    found = findings(evidence)
    rows = figures(evidence, struck) | {"seconds": round(time.monotonic() - began)}
    for name, count in (rows | {name: len(lines) for name, lines in found.items()}).items():
        print(f"{name:35} {count:6}")
    if problems := [line for lines in found.values() for line in lines]:
        sys.exit("\n".join([*problems[:50], f"The platform's data and log are in {folder}."]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
