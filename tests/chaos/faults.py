"""What can go wrong with a machine. Each fault is a context manager, and leaving it undoes the fault."""

import contextlib
import signal
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from fleet import Database, Fleet, Master, Minion, jobs_of_workers
from machine import Machine, note
from verdict import Losses

Fault = Callable[[Machine], AbstractContextManager[None]]


class Faults:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.losses = Losses()
        self.counts: Counter[str] = Counter()

    def possible(self) -> list[list[tuple[Fault, Machine]]]:
        """In groups, whose members cannot happen at the same time."""
        kinds: dict[type[Machine], list[list[Fault]]] = {
            Minion: [[self.kill, self.kill, self.crash], [self.cut], [self.fill, self.fill, self.use_up_inodes]],
            Master: [[self.kill], [self.cut], [self.fill]],
            Database: [[self.crash, self.shut_down], [self.cut], [self.fill]],
            Machine: [[self.kill]],
        }
        if self.fleet.database:
            kinds[Master].append([self.cut_from_database])
        machines = self.fleet.machines
        return [[(fault, machine) for fault in group] for machine in machines for group in kinds[type(machine)]]

    @contextlib.contextmanager
    def noted(self, kind: str, machine: Machine) -> Iterator[None]:
        self.counts[kind] += 1
        note(f"{machine.name}: {kind}")
        yield
        note(f"{machine.name}: no longer {kind}")

    @contextlib.contextmanager
    def kill(self, machine: Machine) -> Iterator[None]:
        with self.noted("killed", machine):
            machine.stop()
            yield
            machine.start()

    @contextlib.contextmanager
    def shut_down(self, machine: Machine) -> Iterator[None]:
        with self.noted("shut down", machine):
            machine.stop(signal.SIGINT)
            yield
            machine.start()

    @contextlib.contextmanager
    def crash(self, machine: Machine) -> Iterator[None]:
        with self.noted("crashed", machine):
            self.losses.killed |= {(machine.name, jid) for jid in jobs_of_workers(machine.crash())}
            yield
            machine.start()

    @contextlib.contextmanager
    def cut(self, machine: Machine) -> Iterator[None]:
        with self.noted("cut off", machine):
            machine.cut()
            yield
            machine.mend()

    @contextlib.contextmanager
    def cut_from_database(self, machine: Machine) -> Iterator[None]:
        """Only the answers are lost, so the master cannot tell which of its writes were made."""
        assert self.fleet.database
        with self.noted("cut from the database", machine):
            self.fleet.database.ip("route", "add", "blackhole", machine.address)
            yield
            self.fleet.database.ip("route", "delete", "blackhole", machine.address)

    @contextlib.contextmanager
    def fill(self, machine: Machine) -> Iterator[None]:
        with self.noted("out of room", machine):
            machine.fill()
            yield
            machine.free()

    @contextlib.contextmanager
    def use_up_inodes(self, machine: Machine) -> Iterator[None]:
        with self.noted("out of inodes", machine):
            self.losses.forgetful.add(machine.name)
            machine.fill()
            machine.use_up_inodes()
            yield
            machine.free()
