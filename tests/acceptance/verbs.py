#!/usr/bin/env python3
"""The commands that a case's script can use. Each is a link to this file.

Comments and error texts go to standard error, which is not compared, because Brine words its own.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

VARYING_KEYS = {"duration", "pid", "start_time"}
FLEET_SECONDS = 120


def apply(arguments: list[str]) -> None:
    """A masterless state run: each state's key, result and changes, then the exit status."""
    run, status = call_locally("--retcode-passthrough", "state.apply", *arguments)
    print_run(run)
    print("exit", status)


def call(arguments: list[str]) -> None:
    """A masterless call's value, or its exit status if it failed."""
    value, status = call_locally(*arguments)
    print(f"exit {status}" if status else as_json(value))


def states(_arguments: list[str]) -> None:
    """Like `apply`, for the JSON returns of several minions on standard input."""
    returns = json.load(sys.stdin)
    for minion in sorted(returns):
        print(f"{minion}:")
        print_run(returns[minion])


def files(arguments: list[str]) -> None:
    """The mode, owner and content of everything at these paths."""
    for top in map(Path, arguments):
        print(top, describe(top))
        if top.is_dir() and not top.is_symlink():
            for path in sorted(top.rglob("*")):
                print(path, describe(path))


def fleet(minions: list[str]) -> None:
    """Starts a master and these minions, and waits until all answer."""
    master = {"interface": "127.0.0.1", "auto_accept": True, "worker_threads": 3, "timeout": 20}
    configure(Path("/etc/salt/master.d"), master)
    daemons = {"master": start("master", "salt-master")}
    for name in minions:
        home, cache = f"/etc/salt/{name}", f"/var/cache/salt/{name}"
        places = {"pki_dir": f"{home}/pki", "cachedir": cache, "extension_modules": f"{cache}/extmods"}
        places |= {"sock_dir": f"/run/salt/{name}", "pidfile": f"/run/{name}.pid"}
        configure(Path(home, "minion.d"), {"id": name, "master": "127.0.0.1", "acceptance_wait_time": 1, **places})
        daemons[name] = start(name, "salt-minion", "-c", home)

    deadline = time.monotonic() + FLEET_SECONDS
    while not all_answer(minions):
        for name, daemon in daemons.items():
            if daemon.poll() is not None:
                sys.exit(f"fleet: {name} ended\n{Path(f'/run/case/{name}.log').read_text()}")
        if time.monotonic() > deadline:
            sys.exit("fleet: not every minion answered")


VERBS: dict[str, Callable[[list[str]], None]] = {verb.__name__: verb for verb in (apply, call, states, files, fleet)}


def call_locally(*arguments: str) -> tuple[Any, int]:
    done = subprocess.run(["salt-call", "--local", "--out=json", *arguments], stdout=subprocess.PIPE, check=False)
    try:
        return json.loads(done.stdout)["local"], done.returncode
    except (KeyError, TypeError, ValueError):
        sys.stderr.buffer.write(done.stdout)
        return None, done.returncode


def without_varying(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(without_varying, value))
    if isinstance(value, dict):
        return {key: without_varying(item) for key, item in value.items() if key not in VARYING_KEYS}
    return value


def as_json(value: Any) -> str:
    return json.dumps(without_varying(value), ensure_ascii=False, sort_keys=True)


def print_run(run: Any) -> None:
    if isinstance(run, dict):
        for key in sorted(run, key=lambda key: run[key].get("__run_num__", 0)):
            print(key, as_json(run[key]["result"]), as_json(run[key].get("changes", {})))
            print(key, run[key].get("comment"), file=sys.stderr)
    else:
        print("no states ran")
        print(run, file=sys.stderr)


def describe(path: Path) -> str:
    if path.is_symlink():
        return f"-> {os.readlink(path)}"
    if not path.exists():
        return "absent"
    content = repr(path.read_bytes()).removeprefix("b") if path.is_file() else "folder"
    return f"{path.stat().st_mode & 0o7777:04o} {path.owner()}:{path.group()} {content}"


def configure(folder: Path, settings: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "00-fleet.conf").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))


def start(name: str, *command: str) -> subprocess.Popen[bytes]:
    with Path(f"/run/case/{name}.log").open("ab") as log:
        daemon = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    Path(f"/run/case/{name}.pid").write_text(str(daemon.pid))
    return daemon


def all_answer(minions: list[str]) -> bool:
    time.sleep(0.2)
    ping = ["salt", "--timeout=5", "--static", "--out=json", "*", "test.ping"]
    try:
        answers = json.loads(subprocess.run(ping, capture_output=True, check=False).stdout)
    except ValueError:
        return False
    return bool(answers == dict.fromkeys(minions, True))


if __name__ == "__main__":
    VERBS[Path(sys.argv[0]).name](sys.argv[1:])
