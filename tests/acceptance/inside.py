"""Inside the sandbox: lays a case down and becomes its script.

inside.py CASE MASTER_COMMANDS MINION_COMMANDS SALT_COMMANDS MOTO_COMMANDS
"""

import os
import shutil
import sys
from pathlib import Path

import case
import verbs

RUN = Path("/run/case")
PATH = f"{RUN}/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
MASTER_COMMANDS = ["salt", "salt-api", "salt-cloud", "salt-cp", "salt-key", "salt-master", "salt-run", "salt-ssh"]
MINION_COMMANDS = ["brine", "salt-call", "salt-minion"]


def link_commands(master: Path, minion: Path) -> None:
    """Each side is the brine binary, or a folder of Salt's commands."""
    (RUN / "bin").mkdir(parents=True)
    for side, names in ((master, MASTER_COMMANDS), (minion, MINION_COMMANDS)):
        for name in names:
            (RUN / "bin" / name).symlink_to(side / name if side.is_dir() else side)
    for name in verbs.VERBS:
        (RUN / "bin" / name).symlink_to(verbs.__file__)


def main(path: Path, master: Path, minion: Path, salt: Path, moto: Path) -> None:
    this = case.read(path)
    os.umask(0o022)
    for folder in ("/etc/salt", "/srv/pillar", "/srv/salt", "/var/cache/salt"):
        shutil.rmtree(folder, ignore_errors=True)
    os.mkdir("/etc/salt")
    os.mkdir("/t")
    link_commands(master, minion)
    (RUN / "salt").symlink_to(salt)
    (RUN / "moto").symlink_to(moto.parent)
    (RUN / "project").symlink_to(Path(__file__).resolve().parents[2])
    for file, text in (this.files | {RUN / "script": this.sections["run"]}).items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    os.chdir("/t")
    os.execve("/bin/bash", ["bash", f"{RUN}/script"], {"PATH": PATH, "HOME": "/root", "LANG": "C.UTF-8", "TZ": "UTC"})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
