"""Inside the sandbox: measures one implementation, and prints its figures as JSON.

measure.py local|fleet|ssh COMMANDS    COMMANDS is the brine binary, or a folder of Salt's commands
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import workload

Figures = dict[str, float]
Check = Callable[[Any], bool]
MINIONS = [f"node{number}" for number in range(20)]
EXAMPLE = Path(__file__).resolve().parents[1] / "examples/site"
PEAK = Path("/run/bench/peak")


def milliseconds(command: list[str], check: Check, runs: int) -> float:
    """The median time of a whole process, whose answer is checked each time."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        done = subprocess.run([*command, "--out=json"], input="", capture_output=True, text=True, check=False)
        times.append(1000 * (time.perf_counter() - start))
        if done.returncode or not check(json.loads(done.stdout)):
            sys.exit(f"{' '.join(command)} went wrong:\n{done.stderr[-1000:]}{done.stdout[:1000]}")
    return statistics.median(times)


def converged(machines: int, apps: int, *, first: bool) -> Check:
    def check(runs: Any) -> bool:
        states = [state for run in runs.values() for state in run.values()]
        succeeded = sum(state["result"] is True for state in states)
        changed = sum(bool(state["changes"]) for state in states)
        each = (workload.STATES_PER_APP, workload.CHANGES_PER_APP if first else 0)
        return [succeeded, changed] == [machines * apps * count for count in each]

    return check


def local() -> Figures:
    workload.lay_down(apps=100)
    call = ["salt-call", "--local", "--id=box"]
    apply, unchanged = [*call, "state.apply"], converged(1, 100, first=False)
    figures = {
        "`salt-call test.ping`, ms": milliseconds([*call, "test.ping"], lambda got: got["local"] is True, 7),
        "First run of 1,000 states, ms": milliseconds(apply, converged(1, 100, first=True), 1),
        "Unchanged run of 1,000 states, ms": milliseconds(apply, unchanged, 3),
    }
    milliseconds(["/usr/bin/time", "--format=%M", f"--output={PEAK}", *apply], unchanged, 1)
    return figures | {"Its peak memory, MB": int(PEAK.read_text()) / 1024}


def megabytes(session: int) -> float:
    """Proportional set size of every process in a daemon's session."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getsid(int(process.name)) == session:
                total += int((process / "smaps_rollup").read_text().partition("\nPss:")[2].split()[0])
    return total / 1024


def fleet() -> Figures:
    def daemon(command: str, folder: str, **settings: object) -> int:
        workload.write(f"{folder}/{command.removeprefix('salt-')}", json.dumps(settings))
        nowhere = subprocess.DEVNULL
        return subprocess.Popen([command, "-c", folder], stdout=nowhere, stderr=nowhere, start_new_session=True).pid

    workload.lay_down(apps=10)
    master = daemon("salt-master", "/etc/salt", interface="127.0.0.1", auto_accept=True)
    minions = [
        daemon("salt-minion", f"/var/{name}", id=name, master="127.0.0.1", root_dir=f"/var/{name}") for name in MINIONS
    ]
    deadline = time.monotonic() + 600
    while subprocess.run(["salt", "*", "test.ping"], capture_output=True, check=False).stdout.count(b"True") < 20:
        if time.monotonic() > deadline:
            sys.exit("not every minion answered")
        time.sleep(2)
    everyone = ["salt", "--static", "--timeout=300", "*"]
    ping = milliseconds([*everyone, "test.ping"], lambda got: got == dict.fromkeys(MINIONS, True), 7)
    milliseconds([*everyone, "state.apply"], converged(len(MINIONS), 10, first=True), 1)
    highstate = milliseconds([*everyone, "state.apply"], converged(len(MINIONS), 10, first=False), 3)
    time.sleep(3)
    return {
        "Ping of 20 minions, ms": ping,
        "Unchanged highstate, 20 minions of 100 states, ms": highstate,
        "Idle minion, MB": statistics.median(map(megabytes, minions)),
        "Master, MB": megabytes(master),
    }


def ssh() -> Figures:
    """The example tree on three hosts, each an sshd on loopback with its own /var/tmp and home."""
    ports = [2201, 2202, 2203]
    key = PEAK.with_name("key")
    subprocess.run(["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", key], check=True)
    workload.write(f"{key}.conf", f"AuthorizedKeysFile {key}.pub\nUsePAM yes\nSubsystem sftp internal-sftp\n")
    Path("/run/sshd").mkdir(exist_ok=True)
    for port in ports:
        sshd = f"/usr/sbin/sshd -f {key}.conf -p {port} -h {key}"
        host = f"mount -t tmpfs tmpfs /var/tmp && mount -t tmpfs tmpfs /root && {sshd}"
        subprocess.run(["unshare", "--mount", "sh", "-c", host], check=True)
    roster = {f"host{port}": {"host": "127.0.0.1", "port": port, "priv": str(key)} for port in ports}
    roots = {"file_roots": {"base": [f"{EXAMPLE}/states"]}, "pillar_roots": {"base": [f"{EXAMPLE}/pillar"]}}
    workload.write("/etc/salt/roster", json.dumps(roster))
    workload.write("/etc/salt/master", json.dumps(roots))

    def unchanged(runs: Any) -> bool:
        states = [state for run in runs.values() for state in run.values()]
        return runs.keys() == roster.keys() and all(state["result"] and not state["changes"] for state in states)

    apply = ["salt-ssh", "--static", "-i", "*", "state.apply"]
    milliseconds(apply, lambda runs: runs.keys() == roster.keys(), 1)
    return {"Unchanged `salt-ssh` run of the example tree on 3 hosts, ms": milliseconds(apply, unchanged, 3)}


def main(suite: str, commands: Path) -> None:
    for folder in ("/etc/salt", "/srv/pillar", "/srv/salt", "/var/cache/salt"):
        shutil.rmtree(folder, ignore_errors=True)
    PEAK.parent.mkdir()
    for name in ("salt", "salt-call", "salt-master", "salt-minion", "salt-ssh"):
        (PEAK.parent / name).symlink_to(commands / name if commands.is_dir() else commands)
    os.environ["PATH"] = f"{PEAK.parent}:/usr/sbin:/usr/bin:/sbin:/bin"
    print(json.dumps({"local": local, "fleet": fleet, "ssh": ssh}[suite]()))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
