"""A masterless minion in a folder, played by Salt or by Brine."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent

Call = tuple[str, dict[str, Any]]
"""A function and its arguments."""


@dataclass
class Answer:
    value: Any = None
    error: str | None = None

    def complaint(self) -> str:
        """The line of a refusal that says why."""
        return self.error.partition("\n")[0] if self.error else str(self.value).strip().rpartition("\n")[2]


def answers(salt_call: Path, folder: Path, files: Path, calls: list[Call]) -> list[Answer]:
    """What each call gives when `files` are the minion's state tree. All that it writes stays in `folder`."""
    (folder / "extensions").mkdir(parents=True)
    (folder / "extensions/modules").symlink_to(HERE / "modules")
    config = {
        "id": "box",
        "root_dir": str(folder),
        "file_client": "local",
        "file_roots": {"base": [str(files)]},
        "pillar_roots": {"base": []},
        "extension_modules": str(folder / "extensions"),
        "autoload_dynamic_modules": False,
        "enable_fqdns_grains": False,
        "log_level_logfile": "quiet",
    }
    (folder / "minion").write_text(json.dumps(config))
    asked, answered = folder / "calls", folder / "answers"
    asked.write_text(json.dumps(calls))
    answered.touch()
    command: list[str | Path] = [salt_call, "--config-dir", folder, "--log-level=quiet", "batch.run", asked, answered]
    environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    found = [Answer(**json.loads(line)) for line in answered.read_text().splitlines()]
    if done.returncode < 0 or len(found) < len(calls) or b"panicked" in done.stderr:
        # The module outlives a Brine that crashes.
        last = next((n for n, answer in enumerate(found) if answer.error == "Brine has ended"), len(found))
        raise SystemExit(f"{salt_call} broke down at {calls[last : last + 1]}:\n{done.stderr.decode()}")
    return found
