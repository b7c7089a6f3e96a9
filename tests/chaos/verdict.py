"""Comparing what the jobs did, by their ledger, with what `salt-run jobs.*` shows."""

import contextlib
import itertools
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fleet import Fleet, Minion
from jobs import NAME, Job
from machine import LOGS, Failed, note

LEDGER = LOGS / "ledger"
MOST_DESCRIPTORS = 32
OTHER_FUNCTIONS = ("test.ping", "saltutil.find_job", "runner.salt.execute", "runner.jobs.lookup_jid")


@dataclass
class Runs:
    """Of one job on one minion."""

    started: int = 0
    proof: str | None = None


@dataclass
class Losses:
    """What no program could have saved."""

    killed: set[tuple[str, str]] = field(default_factory=set)
    """By minion and job id, the workers that died with their machine. Each job must still get a failure."""
    forgetful: set[str] = field(default_factory=set)
    """The minions whose disks have had no room even for an empty file, and so for no record of a job."""


def read_ledger() -> dict[tuple[str, str], Runs]:
    ledger: dict[tuple[str, str], Runs] = defaultdict(Runs)
    for line in LEDGER.read_text().splitlines() if LEDGER.exists() else []:
        match line.split():
            case [minion, job, "started"]:
                ledger[minion, job].started += 1
            case [minion, job, "finished", proof]:
                ledger[minion, job].proof = proof
    return ledger


class Audit:
    def __init__(self, fleet: Fleet, jobs: list[Job], losses: Losses) -> None:
        self.fleet, self.jobs, self.losses = fleet, jobs, losses
        self.counts: Counter[str] = Counter()

    def violations(self) -> Iterator[str]:
        fleet = self.fleet
        note("the faults are over")
        yield from fleet.violations
        try:
            fleet.wait_until_whole()
            fleet.wait_for("the last returns", lambda: not any(minion.unfinished() for minion in fleet.minions))
            fleet.wait_for("`salt` to end", lambda: not any(job.is_being_sent() for job in self.jobs))
        except Failed as failure:
            yield str(failure)
        yield from (f"a command that sent {job.name} hangs" for job in self.jobs if job.is_being_sent())
        for minion in fleet.minions:
            yield from (f"{minion.name} has not got rid of job {jid}" for jid in minion.unfinished())
            yield from leaks(minion)

        stored, ledger = defaultdict[str, list[str]](list), read_ledger()
        for jid, listed in self.look_up(0, "jobs.list_jobs").items():
            if name := NAME.search(json.dumps(listed["Arguments"])):
                stored[name[0]].append(jid)
            elif listed["Function"] not in OTHER_FUNCTIONS:
                yield f"job {jid} is stored, and nobody sent it: {listed}"
        accepted = [jids[0] for jids in stored.values()]
        with ThreadPoolExecutor(4) as pool:
            shown = dict(zip(accepted, pool.map(self.results, itertools.count(), accepted), strict=True))
        for job in self.jobs:
            jids = stored[job.name]
            self.counts.update({"sent": 1, "accepted": bool(jids), "sent twice": len(job.senders) > 1})
            if len(jids) > 1 or (job.jid and jids != [job.jid]):
                yield f"{job.name} was accepted as {job.jid}, and is stored as {jids}"
            results = shown[jids[0]] if jids else {}
            for minion in fleet.minions:
                runs, result = ledger[minion.name, job.name], results.get(minion.name)
                if problem := self.judge(job, (minion.name, "".join(jids)), runs, result):
                    yield f"{job.name} ({''.join(jids)}) on {minion.name} {problem}"
        if not self.counts["true returns"]:
            yield "no job finished, so the run shows nothing"

    def judge(self, job: Job, key: tuple[str, str], runs: Runs, result: Any) -> str:
        is_true = bool(runs.proof and result and json.dumps(runs.proof + "0" * job.size) in json.dumps(result))
        is_failure = bool(result and result["retcode"])
        self.counts.update({"runs": runs.started, "true returns": is_true, "failure returns": is_failure})
        if runs.started > 1:
            return f"ran {runs.started} times"
        if runs.started and key[0] not in (minion.name for minion in job.minions):
            return "ran, and was not meant to"
        if is_true and f"{key[0]}: the job died" in job.complaints and key[0] not in self.losses.forgetful:
            return "finished, and `salt` said that it had died"
        if is_true:
            return "has its output stored as a failure" if is_failure else ""
        if not runs.started:
            return "did not run, and is stored as a success" if result and not is_failure else ""
        if key in self.losses.killed and (is_failure or (key[0] in self.losses.forgetful and not result)):
            self.counts["died with their machine"] += 1
            return ""
        return f"{'finished' if runs.proof else 'started'}, and its stored return is {str(result)[:300]}"

    def results(self, turn: int, jid: str) -> Any:
        return self.look_up(turn, "jobs.list_job", jid)["Result"]

    def look_up(self, turn: int, *words: str) -> Any:
        """The masters are asked in turn, since all must show the same."""
        master = self.fleet.masters[turn % len(self.fleet.masters)]
        answer = master.ask("salt-run", *words)
        if not isinstance(answer, dict):
            raise Failed(f"`salt-run {' '.join(words)}` on {master.name} gives {answer}")
        return answer


def leaks(minion: Minion) -> Iterator[str]:
    if minion.is_stock or not minion.daemon:
        return
    pid = minion.daemon.pid
    if (count := len(os.listdir(f"/proc/{pid}/fd"))) > MOST_DESCRIPTORS:
        yield f"{minion.name} is idle, and holds {count} descriptors"
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if status.read_text().rpartition(") ")[2].startswith(f"Z {pid} "):
                yield f"{minion.name} has left a zombie"
