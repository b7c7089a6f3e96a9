"""Sending jobs with the commands that an operator would use."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fleet import Master, Minion
from machine import LOGS, Command, note

PROGRAM = Path(__file__).with_name("job")
STATE = Path("/srv/salt/job.sls")
NAME = re.compile(r"\bjob-\d+\b")


@dataclass
class Job:
    name: str
    minions: list[Minion]
    seconds: float | Literal["held"] = 0
    size: int = 1
    """Of the padding in its return."""
    is_state: bool = False
    is_awaited: bool = False
    """Whether `salt` waits for the returns."""
    senders: list[subprocess.Popen[bytes]] = field(default_factory=list)

    @property
    def printed(self) -> Path:
        return LOGS / "senders" / self.name

    @property
    def complaints(self) -> str:
        return self.printed.with_suffix(".err").read_text()

    @property
    def jid(self) -> str | None:
        """Known once `salt --async` has said that the job is accepted, or `salt` that it cannot follow it."""
        said = self.complaints if self.is_awaited else self.printed.read_text()
        found = re.search(r"lookup_jid (\d{20})` shows" if self.is_awaited else r"job ID: (\d{20})", said)
        return found[1] if found else None

    @property
    def is_accepted(self) -> bool:
        return bool(self.printed.stat().st_size if self.is_awaited else self.jid)

    @property
    def call(self) -> list[str]:
        line = f"{PROGRAM} {self.name} {self.seconds} {self.size}"
        if self.is_state:
            return ["state.apply", STATE.stem, "concurrent=True", f"pillar={json.dumps({'line': line})}"]
        return ["cmd.run", line]

    def send(self, master: Master) -> None:
        STATE.parent.mkdir(parents=True, exist_ok=True)
        if not STATE.exists():
            STATE.write_text("job:\n  cmd.run:\n    - name: {{ pillar.line }}\n")
        manner = ["--static", "--out=json"] if self.is_awaited else ["--async"]
        names = ",".join(minion.name for minion in self.minions)
        note(f"{self.name} goes to {names} from {master.name}")
        self.launch(master.tool("salt", *manner, "--list", names, *self.call), self.printed)

    def send_again(self, master: Master) -> None:
        """Publishes the same job under the same id, as a second master with a late copy would."""
        names, (function, *arguments) = [minion.name for minion in self.minions], self.call
        words = [f"tgt={json.dumps(names)}", "tgt_type=list", f"fun={function}", f"arg={json.dumps(arguments)}"]
        note(f"{self.name} goes again from {master.name}")
        command = master.tool("salt-run", "salt.execute", *words, f"jid='{self.jid}'", "timeout=2")
        self.launch(command, self.printed.with_suffix(".again"))

    def launch(self, command: Command, output: Path) -> None:
        output.parent.mkdir(exist_ok=True)
        with output.open("wb") as out, output.with_name(f"{output.name}.err").open("wb") as err:
            self.senders.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err))

    def is_being_sent(self) -> bool:
        return any(sender.poll() is None for sender in self.senders)

    def release(self) -> None:
        Path(f"/t/go-{self.name}").touch()
