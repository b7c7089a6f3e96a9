#!/usr/bin/env python3
"""Sends jobs to a fleet while its daemons are killed, its links cut and its disks filled. See docs/testing.md."""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import time
from collections import Counter
from pathlib import Path

from faults import Faults
from fleet import POSTGRES, Fleet
from machine import HOME, LOGS, Failed
from script import Script
from storm import storm
from verdict import Audit

HERE = Path(__file__).resolve().parent
SANDBOX = HERE.parent / "acceptance/sandbox"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parents[1] / "target"))
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LANG": "C.UTF-8", "TZ": "UTC"}
MOST_SHOWN = 30


def parse_options() -> argparse.Namespace:
    def absolute(path: str) -> Path:
        return Path(path).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1000, help="how many the masters are to accept")
    parser.add_argument("--masters", type=int, default=1, help="more than one share a PostgreSQL database")
    parser.add_argument("--scripted", action="store_true", help="fixed faults, for three masters and a Salt minion")
    parser.add_argument("--brine", type=absolute, default=TARGET / "debug/brine", help="the binary to test")
    parser.add_argument("--salt", type=absolute, default=TARGET / "tools/salt/bin", help="Salt's commands")
    parser.add_argument("--logs", type=absolute, default=TARGET / "chaos-logs.tar.gz", help="where the logs go")
    parser.add_argument("--inside", type=int, metavar="LOGS_DESCRIPTOR", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.masters < 1 or options.jobs < 1:
        parser.error("a run needs a master and a job")
    if options.scripted:
        options.masters = 3
    return options


def reason_to_skip(options: argparse.Namespace) -> str:
    if os.geteuid() != 0:
        return "needs root, to make a disposable copy of the machine"
    programs = ["ip", "nsenter", "setpriv", *([str(POSTGRES / "postgres")] if options.masters > 1 else [])]
    programs += [str(options.salt / "salt-minion")] if options.scripted else []
    if missing := [program for program in programs if not shutil.which(program, path=ENVIRONMENT["PATH"])]:
        return f"needs {', '.join(missing)}"
    probe = "ip netns add probe && ip link add lan type bridge && ip link add near type veth peer name far netns probe"
    done = subprocess.run([SANDBOX, "sh", "-c", probe], env=ENVIRONMENT, capture_output=True, text=True, check=False)
    return f"cannot make a sandbox with a network here: {done.stderr.strip()}" if done.returncode else ""


def outside(options: argparse.Namespace) -> int:
    if reason := reason_to_skip(options):
        print(f"skipped: {reason}")
        return 0
    folders = [HERE, options.brine.parent, *([options.salt.parent] if options.scripted else [])]
    shown = [word for folder in folders for word in ("--show", str(folder))]
    options.logs.parent.mkdir(parents=True, exist_ok=True)
    with options.logs.open("wb") as logs:
        paths = [f"--brine={options.brine}", f"--salt={options.salt}", f"--inside={logs.fileno()}"]
        command = [str(SANDBOX), *shown, "/usr/bin/python3", "-B", str(HERE / "chaos.py"), *sys.argv[1:], *paths]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, env=ENVIRONMENT, pass_fds=[logs.fileno()], check=False)
    if done.returncode:
        print(f"The logs, the timeline and the ledger are in {options.logs}")
    return done.returncode


def inside(options: argparse.Namespace) -> int:
    started = time.monotonic()
    os.umask(0o022)
    for folder in (HOME, "/etc/salt", "/srv/pillar", "/srv/salt"):
        shutil.rmtree(folder, ignore_errors=True)
    violations: list[str] = []
    try:
        fleet = Fleet(options.brine, options.masters, options.salt if options.scripted else None)
        fleet.start()
        faults = Faults(fleet)
        jobs = Script(fleet, faults).play() if options.scripted else storm(fleet, faults, options.seed, options.jobs)
        audit = Audit(fleet, jobs, faults.losses)
        violations.extend(audit.violations())
        print(f"jobs: {listed(audit.counts)}")
        print(f"faults: {faults.counts.total()} ({listed(faults.counts)})")
    except Failed as failure:
        violations.append(str(failure))
    finally:
        with os.fdopen(options.inside, "wb") as file, tarfile.open(fileobj=file, mode="w:gz") as archive:
            archive.add(LOGS, "chaos-logs")
    for violation in violations[:MOST_SHOWN]:
        print(f"violation: {violation}")
    manner = "scripted" if options.scripted else f"seed {options.seed}"
    print(f"{len(violations)} violations ({manner}, masters: {options.masters}, {time.monotonic() - started:.0f} s)")
    return 1 if violations else 0


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:d} {what}" for what, count in counts.items())


if __name__ == "__main__":
    chosen = parse_options()
    sys.exit(outside(chosen) if chosen.inside is None else inside(chosen))
