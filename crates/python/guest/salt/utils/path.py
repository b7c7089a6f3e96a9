"""Paths and programs."""

from __future__ import annotations

import os
import shutil
from os import readlink
from os import walk as os_walk
from os.path import islink
from typing import Iterable

from salt.exceptions import CommandNotFoundError

__all__ = ["check_or_die", "islink", "join", "os_walk", "readlink", "which", "which_bin"]

_SYSTEM_FOLDERS = ("/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin")


def which(exe: str | None = None) -> str | None:
    folders = os.pathsep.join(filter(None, [os.environ.get("PATH"), *_SYSTEM_FOLDERS]))
    return shutil.which(exe, path=folders) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def check_or_die(command: str) -> None:
    if not which(command):
        raise CommandNotFoundError(f"{command} is not installed")


def join(*parts: str) -> str:
    """Unlike in `os.path.join`, a later absolute part does not start afresh."""
    return os.path.normpath(os.path.join(parts[0], *(part.lstrip(os.sep) for part in parts[1:]))) if parts else ""
