#!/usr/bin/env python3
"""Runs behaviour cases, each on its own disposable copy of this machine. docs/testing.md has the format."""

import argparse
import difflib
import functools
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import case
import inside
from case import Case

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target"))
CASE_SECONDS = 240


@dataclass
class Verdict:
    kind: Literal["passed", "failed", "skipped"]
    detail: str = ""


@dataclass
class Sides:
    """What plays the master and what the minion: the brine binary, or a folder of Salt's commands."""

    master: Path
    minion: Path
    salt: Path
    """Salt's commands, for cases that pick the sides themselves."""
    moto: Path
    """A Python environment that has moto, to play EC2."""


def sandboxed(options: list[str], *command: str | Path) -> subprocess.CompletedProcess[str]:
    limited = [HERE / "sandbox", *options, "timeout", "--signal=KILL", str(CASE_SECONDS), *command]
    done = subprocess.run(limited, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    # Text mode would turn the carriage returns that some cases print into newlines.
    stdout, stderr = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    return subprocess.CompletedProcess(done.args, done.returncode, stdout, stderr)


@functools.cache
def sandbox_problem(*options: str) -> str:
    if os.geteuid() != 0:
        return "needs root, to make a disposable copy of the machine"
    done = sandboxed(list(options), "true")
    return f"the sandbox does not start here: {done.stderr.strip()}" if done.returncode else ""


def sandbox_options(this: Case) -> list[str]:
    return ["--systemd"] if "systemd" in this.needs else []


@functools.cache
def is_installed(name: str) -> bool:
    """Whether the machine has this program or Debian package."""
    if shutil.which(name, path=inside.PATH):
        return True
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", name]
    return (
        bool(shutil.which(query[0])) and subprocess.run(query, capture_output=True, check=False).stdout == b"installed"
    )


def reason_to_skip(this: Case, sides: Sides) -> str:
    special = {"systemd": shutil.which("systemd-nspawn"), "salt": shutil.which("salt-call", path=sides.salt)}
    special["moto"] = shutil.which("moto_server", path=sides.moto / "bin")
    missing = [need for need in this.needs if not special.get(need, is_installed(need))]
    return f"needs {', '.join(missing)}" if missing else sandbox_problem(*sandbox_options(this))


def judge(this: Case, sides: Sides, record: bool) -> Verdict:
    if reason := reason_to_skip(this, sides):
        return Verdict("skipped", reason)
    # A Python environment's commands need the folder above them too.
    programs = [sides.master, sides.minion, sides.salt, sides.moto / "bin"]
    folders = {HERE, this.path.parent, *(program.parent for program in programs if program.exists())}
    folders |= {PROJECT / "examples", PROJECT / "packaging"}
    shown = [word for folder in sorted(folders) for word in ("--show", str(folder))]
    script = ["/usr/bin/python3", "-B", *map(str, [HERE / "inside.py", this.path, *programs])]
    done = sandboxed([*sandbox_options(this), *shown], *script)
    output = done.stdout if done.stdout.endswith("\n") or not done.stdout else done.stdout + "\n"
    if done.returncode in (-9, 137) or any(line.startswith("fleet: ") for line in done.stderr.splitlines()):
        return Verdict("failed", f"it ran out of time, or its fleet did not start\n{output}{done.stderr}")
    if record:
        this.record(output)
    elif not output or output != this.sections.get("expected"):
        expected = this.sections.get("expected", "").splitlines(keepends=True)
        difference = "".join(difflib.unified_diff(expected, output.splitlines(keepends=True), "expected", "got", n=1))
        return Verdict("failed", f"\n{difference}--- standard error\n{done.stderr[-4000:]}")
    return Verdict("passed")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="*", default=[PROJECT / "tests/cases"], help="files or folders")
    parser.add_argument("--brine", type=Path, default=TARGET / "debug/brine", help="the binary to test")
    parser.add_argument("--master", type=Path, help="a folder of Salt's commands, to play the master")
    parser.add_argument("--minion", type=Path, help="a folder of Salt's commands, to play the minions")
    parser.add_argument("--salt", type=Path, default=TARGET / "tools/salt/bin", help="for cases that need Salt")
    parser.add_argument("--moto", type=Path, default=TARGET / "tools/moto", help="for cases that need moto")
    parser.add_argument("--record", type=Path, metavar="SALT", help="write `expected` from this folder of commands")
    # Cases spend about half their time waiting for daemons.
    parser.add_argument("-j", "--jobs", type=int, default=2 * (os.cpu_count() or 1))
    return parser.parse_intermixed_args()


def main() -> int:
    options = parse_options()
    master, minion = (Path(options.record or side or options.brine) for side in (options.master, options.minion))
    sides = Sides(master.absolute(), minion.absolute(), options.salt.absolute(), options.moto.absolute())
    with_salt = bool(options.record or options.master or options.minion)
    cases = [this for this in case.find(options.cases) if this.holds_for_salt or not with_salt]

    def timed(this: Case) -> tuple[Verdict, float]:
        start = time.monotonic()
        return judge(this, sides, record=bool(options.record)), time.monotonic() - start

    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        for this, (verdict, seconds) in zip(cases, pool.map(timed, cases), strict=True):
            counts[verdict.kind] += 1
            print(f"{verdict.kind:8}{seconds:6.1f} s  {this.name}  {verdict.detail}".rstrip(), flush=True)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
