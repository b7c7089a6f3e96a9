#!/usr/bin/env python3
"""Measures Salt and then Brine on the same work, and prints a Markdown table. Needs root."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parent / "target"))
SUITES = ["local", "fleet", "ssh"]


def measure(suite: str, commands: Path) -> dict[str, float]:
    shown = ["--show", str(HERE.parent), "--show", str(commands.parent)]
    script = ["/usr/bin/python3", "-B", str(HERE / "measure.py"), suite, str(commands)]
    done = subprocess.run(
        [HERE.parent / "tests/acceptance/sandbox", *shown, *script], stdout=subprocess.PIPE, check=False
    )
    if done.returncode:
        sys.exit(f"could not measure {commands}")
    return dict(json.loads(done.stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SUITES)
    parser.add_argument("--brine", type=Path, default=TARGET / "release/brine", help="the binary")
    parser.add_argument("--salt", type=Path, default=TARGET / "tools/salt/bin", help="a folder of Salt's commands")
    options = parser.parse_args()
    for path in (options.brine, options.salt):
        if not path.exists():
            parser.error(f"{path} does not exist; docs/performance.md says how to make it")
    print("| Measure | Salt | Brine | Ratio |\n| --- | --: | --: | --: |")
    for suite in [options.only] if options.only else SUITES:
        salt, brine = (measure(suite, side.absolute()) for side in (options.salt, options.brine))
        for name, theirs in salt.items():
            print(f"| {name} | {theirs:,.0f} | {brine[name]:,.1f} | {theirs / brine[name]:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
