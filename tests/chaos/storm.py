"""Jobs and faults at random. The seed fixes what happens at each step, though not how the daemons' work interleaves."""

import itertools
import time
from contextlib import ExitStack
from random import Random

from faults import Faults
from fleet import TICK, Fleet
from jobs import Job
from machine import Failed

STEP_SECONDS = 0.15
"""At least. A step sends one job."""
FAULTS_PER_STEP = 0.15


def storm(fleet: Fleet, faults: Faults, seed: int, count: int) -> list[Job]:
    """Goes on until the masters have accepted `count` jobs."""
    chance, groups = Random(seed), faults.possible()
    jobs: list[Job] = []
    under_way: dict[int, tuple[int, ExitStack]] = {}
    unaccepted: list[Job] = []
    for step in itertools.count():
        unaccepted = [job for job in unaccepted + jobs[-1:] if not job.is_accepted]
        if step - len(unaccepted) >= count:
            break
        if len(unaccepted) > 5 * count + 100:
            raise Failed(f"only {step - len(unaccepted)} of {step} jobs were accepted")
        started = time.monotonic()
        for group, (end, fault) in list(under_way.items()):
            if end <= step:
                fault.close()
                del under_way[group]
        group = chance.randrange(len(groups))
        if chance.random() < FAULTS_PER_STEP and group not in under_way:
            begin, machine = chance.choice(groups[group])
            under_way[group] = step + duration(chance, count), ExitStack()
            under_way[group][1].enter_context(begin(machine))

        if jobs and chance.random() < 0.1:
            earlier, master = chance.choice(jobs[-200:]), chance.choice(fleet.masters)
            if earlier.jid and not earlier.is_awaited:
                earlier.send_again(master)
        jobs.append(random_job(chance, fleet, step))
        jobs[-1].send(chance.choice(fleet.masters))
        pace(fleet, jobs[-1], started)
    for _, fault in under_way.values():
        fault.close()
    return jobs


def duration(chance: Random, count: int) -> int:
    """In steps. In a long run, a few faults outlast the daemons' patience with each other."""
    return chance.randint(250, 500) if chance.random() < 0.02 and count >= 500 else chance.randint(1, 16)


def random_job(chance: Random, fleet: Fleet, number: int) -> Job:
    return Job(
        name=f"job-{number}",
        minions=chance.sample(fleet.minions, chance.choice([1, 2, len(fleet.minions), len(fleet.minions)])),
        seconds=chance.choices([0, 0.2, 1, 4], [65, 20, 12, 3])[0],
        size=chance.choices([1, 5_000, 200_000], [85, 12, 3])[0],
        is_state=chance.random() < 0.1,
        is_awaited=chance.random() < 0.15,
    )


def pace(fleet: Fleet, job: Job, started: float) -> None:
    """A slow machine takes longer over a step, rather than piling up commands."""
    while True:
        fleet.tend()
        elapsed = time.monotonic() - started
        is_behind = job.is_being_sent() and not job.is_awaited
        if elapsed >= STEP_SECONDS * (4 if is_behind else 1):
            return
        time.sleep(TICK)
