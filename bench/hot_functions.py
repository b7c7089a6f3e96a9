#!/usr/bin/env python3
"""Rewrites crates/brine/hot-functions.txt, which the linker uses to lay out the binary. Needs root and valgrind.

hot_functions.py BRINE    a release build with symbols: BRINE_KEEP_SYMBOLS=1 cargo build --release

The names hold hashes, so run it after a change of compiler, version or dependencies.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import workload

HERE = Path(__file__).resolve().parent
LIST = HERE.parent / "crates/brine/hot-functions.txt"
PROFILES = Path("/run/profiles")
KINDS = ["start", "compile", "apply", "minion", "fleet"]
FUNCTION = re.compile(r"^c?fn=\(\d+\) ([\w$.]+?)(?:\.llvm\.\d+)?(?:'\d+)?$", re.MULTILINE)
EXERCISE = f"""
traced() {{ exec valgrind -q --tool=callgrind --demangle=no --callgrind-out-file={PROFILES}/$kind.%p "$0" "$@"; }}
kind=start
(traced call --local --out=json test.ping)
kind=compile
(traced call --local --out=json state.show_lowstate)
kind=apply
(traced call --local state.apply)
(traced call --local state.apply --out=json)
site={HERE.parent}/examples/site
(traced call --local --file-root $site/states --pillar-root $site/pillar state.apply)
kind=minion
traced minion & minion=$!
kind=fleet
traced master & master=$!
until "$0" exec box test.ping 2>&1; do kill -0 $minion && kill -0 $master || exit 1; sleep 1; done
(traced exec --static --out=json --timeout=60 '*' test.ping)
# No worker can start under valgrind. The job fails, having shown how the daemons handle one.
(traced exec --timeout=60 '*' state.apply 2>&1)
(traced call state.apply)
kill $minion $master
wait
"""


def aliases(brine: str) -> dict[str, set[str]]:
    """Equal functions share their code, which is in a section named after any one of them."""
    by_address: dict[str, set[str]] = defaultdict(set)
    for line in subprocess.check_output(["nm", "--defined-only", brine], text=True).splitlines():
        address, _, name = line.split()
        by_address[address].add(name.partition(".llvm.")[0])
    return {name: names for names in by_address.values() for name in names}


def names_run(kind: str, same: dict[str, set[str]]) -> set[str]:
    texts = (profile.read_text(errors="replace") for profile in PROFILES.glob(f"{kind}.*"))
    return {alias for text in texts for name in FUNCTION.findall(text) for alias in same.get(name, ())}


def print_list(brine: str) -> None:
    """Inside the sandbox: what state runs, a master, a minion and `salt` execute."""
    workload.lay_down(apps=30)
    workload.write("/etc/salt/master", "{interface: 127.0.0.1, auto_accept: true}")
    workload.write("/etc/salt/minion", "{id: box, master: 127.0.0.1}")
    PROFILES.mkdir()
    subprocess.run(["timeout", "600", "bash", "-c", EXERCISE, brine], stdout=subprocess.DEVNULL, check=True)
    same = aliases(brine)
    start, compiling, applying, minion, fleet = (names_run(kind, same) for kind in KINDS)
    steps = [start, compiling - start, applying - compiling - start]
    local = start | compiling | applying
    # Shared code lies between its users, so that a minion and each length of run touch one stretch of pages.
    shared = [step & minion for step in reversed(steps)]
    for group in filter(None, [minion - local, *shared, *(step - minion for step in steps), fleet - local - minion]):
        # Link-time optimisation adds a suffix to some of Rust's names.
        print(*(name + "*" * name.startswith(("_ZN", "_R")) for name in sorted(group)), sep="\n", end="\n\n")


def rewrite(brine: Path) -> None:
    shown = ["--show", str(HERE.parent), "--show", str(brine.parent)]
    script = ["/usr/bin/python3", "-B", str(HERE / "hot_functions.py"), "--inside", str(brine)]
    sandbox = HERE.parent / "tests/acceptance/sandbox"
    hot = subprocess.run([sandbox, *shown, *script], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    if "_ZN" not in hot:
        sys.exit(f"{brine} has no symbols")
    LIST.write_text(hot + "\n", encoding="ascii")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--inside", binary]:
            print_list(binary)
        case [binary]:
            rewrite(Path(binary).resolve())
        case _:
            sys.exit(__doc__)
