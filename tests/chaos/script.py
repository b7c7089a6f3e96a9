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
        self.cut_masters_off()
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

    def cut_masters_off(self) -> None:
        """One loses the database and one everything, until the first has taken both for dead."""
        fleet, (first, second, third) = self.fleet, self.fleet.masters
        # The one with a link to every master may owe this return to the third, whose silence takes it 35 s to notice.
        movers = [minion for minion in fleet.minions if minion.name != "hot"]
        job = self.begin(third, fleet.minions)
        followed = self.begin(second, movers, is_awaited=True)
        with self.faults.cut_from_database(second), self.faults.cut(third):
            self.end(job)
            unsendable = self.send(third, fleet.minions)
            unsendable.release()
            self.expect_refusal(followed, "jobs.lookup_jid")
            self.expect_refusal(unsendable, "database")
            fleet.wait_for_answers(first, fleet.minions)
            self.finish(followed, first)
            fleet.wait_for(f"{first.name} to lead alone", lambda: first.members() == {first.name: "leader"})
            self.finish(self.begin(first, fleet.minions), first)
        fleet.wait_for("the others to join again", lambda: len(first.members()) == len(fleet.masters))
        self.finish(job, second)
        fleet.wait_until_whole()
        self.expect_no_run(unsendable)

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
            self.expect_refusal(refused, "database")
        self.finish(job, first)
        fleet.wait_until_whole()
        self.expect_no_run(refused)

    def expect_refusal(self, job: Job, reason: str) -> None:
        self.fleet.wait_for(f"`salt` to give up on {job.name}", lambda: not job.is_being_sent())
        if job.senders[0].returncode != 1 or reason not in job.complaints:
            self.fleet.violations.append(f"with no database, `salt` says of {job.name}: {job.complaints!r}")

    def expect_no_run(self, job: Job) -> None:
        if any(read_ledger()[minion.name, job.name].started for minion in job.minions):
            self.fleet.violations.append(f"{job.name} was refused, and ran")

    def is_a_return_held(self) -> bool:
        return any(any(master.disk.glob("cachedir/held-returns-1/*")) for master in self.fleet.masters)

    def send(self, master: Master, minions: list[Minion], is_awaited: bool = False) -> Job:
        job = Job(f"job-{len(self.jobs)}", minions, seconds="held", is_awaited=is_awaited)
        self.jobs.append(job)
        job.send(master)
        return job

    def begin(self, master: Master, minions: list[Minion], is_awaited: bool = False) -> Job:
        job = self.send(master, minions, is_awaited)
        keys = [(minion.name, job.name) for minion in minions]
        self.fleet.wait_for(f"{job.name} to start", lambda: all(read_ledger()[key].started for key in keys))
        self.fleet.wait_for(f"the id of {job.name}", lambda: is_awaited or job.jid)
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
