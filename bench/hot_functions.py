#!/usr/bin/env python3
"""Rewrites crates/brine/hot-functions.txt, which the linker uses to lay out the binary. Needs root and valgrind.

hot_functions.py BRINE    a release build with symbols: CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import workload

HERE = Path(__file__).resolve().parent
LIST = HERE.parent / "crates/brine/hot-functions.txt"
PROFILES = Path("/run/profiles")
# A name without its hash outlasts changes to the compiler and the dependencies.
NAME = re.compile(r"(_ZN\S+17h)[0-9a-f]{16}E")
MOST_COPIES = 4
EXERCISE = f"""
traced() {{ exec valgrind -q --tool=callgrind --demangle=no --callgrind-out-file={PROFILES}/%p "$0" "$@"; }}
(traced call --local state.apply)
(traced call --local state.apply --out=json)
traced master & master=$!
traced minion & minion=$!
until "$0" exec box test.ping 2>&1; do sleep 1; done
(traced exec --static --out=json --timeout=60 '*' test.ping)
# No worker can start under valgrind. The job fails, having shown how the daemons handle one.
(traced exec --timeout=60 '*' state.apply 2>&1)
(traced call state.apply)
kill $minion $master
wait
"""


def names_run(brine: str) -> set[str]:
    """Inside the sandbox: what state runs, a master, a minion and `salt` execute."""
    workload.lay_down(apps=3)
    workload.write("/etc/salt/master", "{interface: 127.0.0.1, auto_accept: true}")
    workload.write("/etc/salt/minion", "{id: box, master: 127.0.0.1}")
    PROFILES.mkdir()
    subprocess.run(["timeout", "600", "bash", "-c", EXERCISE, brine], stdout=subprocess.DEVNULL, check=True)
    return {name for profile in PROFILES.iterdir() for name in NAME.findall(profile.read_text(errors="replace"))}


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def rewrite(brine: Path) -> None:
    shown = ["--show", str(HERE), "--show", str(brine.parent)]
    script = ["/usr/bin/python3", "-B", str(HERE / "hot_functions.py"), "--inside", str(brine)]
    hot = sorted(output(HERE.parent / "tests/acceptance/sandbox", *shown, *script).split())
    if not hot:
        sys.exit(f"{brine} has no symbols")
    copies = Counter(NAME.findall(output("nm", brine)))
    # Most copies of a generic function are cold, so they are kept apart from the functions that are all hot.
    groups = ([name for name in hot if (copies[name] > MOST_COPIES) == generic] for generic in (False, True))
    LIST.write_text("\n\n".join(map("\n".join, groups)) + "\n", encoding="ascii")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--inside", binary]:
            print(*names_run(binary))
        case [binary]:
            rewrite(Path(binary).resolve())
        case _:
            sys.exit(__doc__)
