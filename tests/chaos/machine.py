"""A machine of the test: a network namespace on a bridge, a small disk, and one daemon."""

import contextlib
import errno
import itertools
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from threading import Thread
from typing import IO

HOME = Path("/t")
LOGS = HOME / "logs"
BRIDGE = "lan"
INODES = 4000
RESTART_PAUSE = 0.5

Command = list[str | Path]


class Failed(Exception):
    """The run cannot go on."""


def run(*command: str | Path) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failed(f"{' '.join(map(str, command))}: {done.stderr.strip()}")


def note(text: str, log: str = "timeline") -> None:
    with (LOGS / log).open("a") as file:
        print(f"{datetime.now():%H:%M:%S.%f}"[:-3], text, file=file)


def copy_to_log(output: IO[bytes], log: str) -> None:
    with output:
        for line in output:
            note(line.decode(errors="replace").rstrip(), log)


def make_network() -> None:
    LOGS.mkdir(parents=True)
    run("ip", "link", "add", BRIDGE, "up", "type", "bridge")


class Machine:
    numbers = itertools.count(1)

    def __init__(self, name: str, disk_mib: int) -> None:
        self.name = name
        self.address = f"10.9.0.{next(self.numbers)}"
        self.disk = HOME / name
        self.command: Command = []
        self.daemon: subprocess.Popen[bytes] | None = None
        self.is_on = False
        self.is_full = False
        self.started = 0.0
        self.started_on_full_disk = False
        self.namespace = Path("/run/netns", name)
        run("ip", "netns", "add", name)
        run("ip", "link", "add", name, "up", "master", BRIDGE, "type", "veth", "peer", "name", "eth0", "netns", name)
        self.ip("address", "add", f"{self.address}/24", "dev", "eth0")
        self.ip("link", "set", "eth0", "up")
        self.ip("link", "set", "lo", "up")
        self.disk.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={disk_mib}m,nr_inodes={INODES},mode=755", name, self.disk)

    def ip(self, *words: str) -> None:
        run("ip", "-netns", self.name, *words)

    def inside(self, *command: str | Path) -> Command:
        return ["nsenter", f"--net={self.namespace}", *command]

    def start(self) -> None:
        self.is_on, self.started, self.started_on_full_disk = True, time.monotonic(), self.is_full
        self.daemon = subprocess.Popen(
            self.inside(*self.command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"MACHINE": self.name},
            start_new_session=True,
        )
        Thread(target=copy_to_log, args=(self.daemon.stdout, f"{self.name}.log"), daemon=True).start()

    def restart_if_ended(self) -> str:
        """Does a service manager's work. Tells of an end that a full disk does not explain."""
        if not self.is_on or not self.daemon or self.daemon.poll() is None:
            return ""
        if time.monotonic() - self.started < RESTART_PAUSE:
            return ""
        ending = f"{self.name} ended by itself, with status {self.daemon.returncode}"
        is_explained = self.started_on_full_disk and self.daemon.returncode > 0
        note(ending)
        self.start()
        return "" if is_explained else ending

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        """Ends the daemon, and leaves what it has started."""
        self.is_on = False
        if self.daemon:
            self.daemon.send_signal(how)
            self.daemon.wait()

    def crash(self) -> list[list[str]]:
        """Ends every process at one instant, and gives their command lines."""
        frozen: dict[int, list[str]] = {}
        while fresh := {pid: words for pid, words in self.processes().items() if pid not in frozen}:
            send(list(fresh), signal.SIGSTOP)
            frozen |= fresh
        # A process may have become another program between being listed and being stopped.
        frozen |= self.processes()
        send(list(frozen), signal.SIGKILL)
        self.stop()
        return list(frozen.values())

    def processes(self) -> dict[int, list[str]]:
        """The command line of everything that runs on this machine."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (folder / "ns/net").samefile(self.namespace):
                    found[int(folder.name)] = (folder / "cmdline").read_text(errors="replace").split("\0")
        return found

    def cut(self) -> None:
        """Packets vanish both ways, and neither side is told."""
        run("ip", "link", "set", self.name, "nomaster")

    def mend(self) -> None:
        run("ip", "link", "set", self.name, "master", BRIDGE)

    def fill(self) -> None:
        """Takes all the room there is. Calling it again takes what has come free."""
        self.is_full = True
        with until_full():
            (self.disk / "filler").mkdir(exist_ok=True)
            with (self.disk / "filler/blocks").open("ab", buffering=0) as filler:
                while True:
                    filler.write(bytes(1 << 20))

    def use_up_inodes(self) -> None:
        with until_full():
            for number in itertools.count():
                (self.disk / f"filler/{number}").touch()

    def free(self) -> None:
        shutil.rmtree(self.disk / "filler", ignore_errors=True)
        self.is_full = False


def send(pids: list[int], how: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, how)


@contextlib.contextmanager
def until_full() -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        if problem.errno not in (errno.ENOSPC, errno.ENOENT):
            raise
