"""A cluster's three worst moments, each with jobs under way on every minion."""

from faults import Faults
from fleet import Fleet, Master, Minion
from jobs import Job
from verdict import read_ledger


class Script:
    def __init__(self, fleet: Fleet, faults: Faults) -> None:
        self.fleet, self.faults = fleet, faults
        self.jobs: list[Job] = []

    def play(self) -> list[Job]:
        for master in self.fleet.masters:
            self.finish(self.begin(master, self.fleet.minions), master)
        self.kill_a_master()
        self.cut_a_master_off()
        self.restart_the_database()
        for master in self.fleet.masters:
            self.finish(self.begin(master, self.fleet.minions), master)
        return self.jobs

    def kill_a_master(self) -> None:
        """The others take the returns of its job, and reach its minions."""
        fleet, (first, second, _) = self.fleet, self.fleet.masters
        job = self.begin(first, fleet.minions)
        with self.faults.kill(first):
            fleet.wait_for_answers(second, fleet.minions)
            self.finish(job, second)
            self.finish(self.begin(second, fleet.minions), second)
        fleet.wait_until_whole()

    def cut_a_master_off(self) -> None:
        """Jobs end, and others are sent from both sides, while it hears nothing."""
        fleet, (first, second, _) = self.fleet, self.fleet.masters
        job = self.begin(second, fleet.minions)
        with self.faults.cut(second):
            self.end(job)
            self.send(second, fleet.minions).release()
            other = self.send(first, fleet.minions)
            other.release()
            fleet.wait_for(f"{first.name} to accept a job", lambda: other.jid)
        self.finish(job, first)
        fleet.wait_until_whole()

    def restart_the_database(self) -> None:
        """Jobs are refused meanwhile, and returns are kept."""
        fleet, (first, _, third) = self.fleet, self.fleet.masters
        assert fleet.database
        job = self.begin(third, fleet.minions)
        with self.faults.shut_down(fleet.database):
            self.end(job)
            fleet.wait_for("a master to hold the Salt minion's return", self.is_a_return_held)
            refused = self.send(first, fleet.minions)
            refused.release()
            fleet.wait_for("the refusal", lambda: not refused.is_being_sent())
            if refused.senders[0].returncode != 1 or "database" not in refused.complaints:
                fleet.violations.append(f"with the database away, `salt` says: {refused.complaints!r}")
        self.finish(job, first)
        fleet.wait_until_whole()
        if any(read_ledger()[minion.name, refused.name].started for minion in fleet.minions):
            fleet.violations.append(f"{refused.name} was refused, and ran")

    def is_a_return_held(self) -> bool:
        return any(any(master.disk.glob("cachedir/held-returns-1/*")) for master in self.fleet.masters)

    def send(self, master: Master, minions: list[Minion]) -> Job:
        job = Job(f"job-{len(self.jobs)}", minions, seconds="held")
        self.jobs.append(job)
        job.send(master)
        return job

    def begin(self, master: Master, minions: list[Minion]) -> Job:
        job = self.send(master, minions)
        keys = [(minion.name, job.name) for minion in minions]
        self.fleet.wait_for(f"{job.name} to start", lambda: job.jid and all(read_ledger()[key].started for key in keys))
        return job

    def end(self, job: Job) -> None:
        job.release()
        keys = [(minion.name, job.name) for minion in job.minions]
        self.fleet.wait_for(f"{job.name} to end", lambda: all(read_ledger()[key].proof for key in keys))

    def finish(self, job: Job, master: Master) -> None:
        """Lets a job end, and waits until this master shows all its returns."""

        def are_stored() -> bool:
            returns = master.ask("salt-run", "jobs.lookup_jid", str(job.jid))
            return isinstance(returns, dict) and set(returns) == {minion.name for minion in job.minions}

        self.end(job)
        self.fleet.wait_for(f"the returns of {job.name}", are_stored)
