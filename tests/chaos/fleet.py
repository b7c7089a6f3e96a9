"""The masters, minions, database and load balancer of a run."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from balancer import HEALTH_PORT
from machine import HOME, Command, Failed, Machine, make_network, run

POSTGRES = Path("/usr/lib/postgresql/15/bin")
AS_POSTGRES = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
BIN = HOME / "bin"
PATIENCE = 180
TICK = 0.05

Settings = dict[str, Any]


class Node(Machine):
    """A machine whose daemon is a master or a minion. Its keys, cache and log file are on its disk."""

    def __init__(self, name: str, disk_mib: int, program: Path, settings: Settings) -> None:
        super().__init__(name, disk_mib)
        self.config = Path("/etc/salt", name)
        self.config.mkdir(parents=True)
        places = {
            folder: str(self.disk / folder) for folder in ("pki_dir", "cachedir", "extension_modules", "log_file")
        }
        places |= {"sock_dir": f"/run/salt/{name}", "pidfile": f"/run/{name}.pid"}
        text = json.dumps({"id": name, "log_level_logfile": "error", **places, **settings}, indent=1)
        (self.config / program.name.removeprefix("salt-")).write_text(text)
        self.command = [program, "--config-dir", self.config, "--log-level=info"]


class Master(Node):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, 96, BIN / "salt-master", {"auto_accept": True, "gather_job_timeout": 2, **settings})

    def tool(self, name: str, *words: str) -> Command:
        return self.inside(BIN / name, "--config-dir", self.config, *words)

    def members(self) -> dict[str, str]:
        """The role of each master that this one lists."""
        command = self.inside("env", f"SALT_CONFIG_DIR={self.config}", BIN / "brine", "cluster", "status")
        table = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False).stdout
        return {words[0]: words[2] for words in map(str.split, table.splitlines()[1:])}

    def ask(self, name: str, *words: str) -> Any:
        """What a command prints as JSON, or `None`."""
        command = self.tool(name, "--out=json", *words)
        try:
            return json.loads(subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False).stdout)
        except ValueError:
            return None
        except subprocess.TimeoutExpired:
            raise Failed(f"`{name} {' '.join(words)}` hangs on {self.name}") from None


class Minion(Node):
    def __init__(self, name: str, settings: Settings, salt: Path | None = None) -> None:
        """`salt` is the folder of Salt's commands, for a stock minion."""
        eager = {"acceptance_wait_time": 1, "recon_max": 2000, "enable_fqdns_grains": False}
        super().__init__(name, 16, (salt or BIN) / "salt-minion", eager | settings)
        self.is_stock = salt is not None

    def unfinished(self) -> list[str]:
        """The jobs that have a worker, a record or a return in the spool."""
        spooled = [file.stem for file in (self.disk / "cachedir/spool/1").glob("*")]
        return sorted({*spooled, *jobs_of_workers(list(self.processes().values()))})


class Database(Machine):
    def __init__(self) -> None:
        super().__init__("db", 256)
        data, password = self.disk / "data", self.disk / "password"
        self.url = f"postgresql://brine:sesame@{self.address}:5432/postgres"
        password.write_text("sesame")
        shutil.chown(self.disk, "postgres")
        login = ["--username=brine", f"--pwfile={password}", "--auth=scram-sha-256"]
        run(*AS_POSTGRES, POSTGRES / "initdb", "--no-sync", "--no-locale", "--encoding=UTF8", *login, data)
        with (data / "pg_hba.conf").open("a") as rules:
            print("host all all samenet scram-sha-256", file=rules)
        small = ["--shared_buffers=16MB", "--min_wal_size=32MB", "--max_wal_size=64MB"]
        self.command = [*AS_POSTGRES, POSTGRES / "postgres", "-D", data, "-h", self.address, "-k", "", *small]

    def is_ready(self) -> bool:
        probe = self.inside(POSTGRES / "pg_isready", "--quiet", "--dbname", self.url)
        return subprocess.run(probe, check=False).returncode == 0

    def restart_if_ended(self) -> str:
        """PostgreSQL stops when it has no room for its log, and that is no fault of Brine's."""
        super().restart_if_ended()
        return ""


class Fleet:
    def __init__(self, brine: Path, masters: int, salt: Path | None = None) -> None:
        make_network()
        BIN.mkdir()
        for name in ("brine", "salt", "salt-master", "salt-minion", "salt-run"):
            (BIN / name).symlink_to(brine)
        self.violations: list[str] = []
        self.database = Database() if masters > 1 else None
        metrics = {"enabled": True, "exporter": "prometheus", "prometheus": {"host": "0.0.0.0", "port": HEALTH_PORT}}
        shared = {"cluster_database": self.database.url, "metrics": metrics} if self.database else {}
        self.masters = [Master(f"master{number + 1}", shared) for number in range(masters)]
        self.machines: list[Machine] = [*self.masters]
        addresses = [master.address for master in self.masters]
        queueing = {"process_count_max": 2}
        if self.database:
            balancer = Machine("balancer", 1)
            balancer.command = [sys.executable, "-B", Path(__file__).with_name("balancer.py"), *addresses]
            self.machines += [self.database, balancer]
            self.minions = [
                Minion("failover", {"master": addresses, "master_type": "failover"}),
                Minion("balanced", {"master": balancer.address, **queueing}),
                Minion("hot", {"master": addresses}),
            ]
            self.minions += [Minion("stock", {"master": balancer.address}, salt)] if salt else []
        else:
            alone = {"master": addresses[0]}
            self.minions = [Minion("ash", alone), Minion("birch", alone), Minion("queueing", alone | queueing)]
        self.machines += self.minions

    def start(self) -> None:
        if self.database:
            self.database.start()
            self.wait_for("the database", self.database.is_ready)
        for master in self.masters:
            master.start()
        # So that a minion with a failover list begins at its first.
        probe = self.masters[0].inside("bash", "-c", ": </dev/tcp/127.0.0.1/4506")
        self.wait_for(
            "the first master", lambda: not subprocess.run(probe, capture_output=True, check=False).returncode
        )
        for machine in self.machines:
            if not machine.is_on:
                machine.start()
        self.wait_until_whole()

    def wait_until_whole(self) -> None:
        for master in self.masters:
            self.wait_for_answers(master, self.minions)

    def wait_for_answers(self, master: Master, minions: list[Minion]) -> None:
        names = [minion.name for minion in minions]
        ping = ["--static", "--timeout=2", "--list", ",".join(names), "test.ping"]
        what = f"{', '.join(names)} to answer {master.name}"
        self.wait_for(what, lambda: master.ask("salt", *ping) == dict.fromkeys(names, True))

    def wait_for(self, what: str, is_done: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not is_done():
            if time.monotonic() > deadline:
                raise Failed(f"waited {PATIENCE} s in vain for {what}")
            self.tend()
            time.sleep(4 * TICK)

    def tend(self) -> None:
        for machine in self.machines:
            if ending := machine.restart_if_ended():
                self.violations.append(ending)
            if machine.is_full:
                machine.fill()
        if len(self.violations) > 20:
            raise Failed("the daemons keep ending")


def jobs_of_workers(command_lines: list[list[str]]) -> list[str]:
    return [words[2] for words in command_lines if words[:2] == ["brine", "worker"]]
