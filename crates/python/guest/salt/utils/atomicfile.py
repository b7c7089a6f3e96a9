"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from typing import IO, Any, Iterator

from salt.utils.files import fopen, safe_rm


@contextlib.contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    """A file that is replaced keeps its owner and mode."""
    if mode not in ("w", "wb", "w+", "wb+", "w+b"):
        raise TypeError(f"a file cannot be written whole with the mode `{mode}`")
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(filename) or ".", prefix=".")
    os.close(descriptor)
    try:
        with fopen(temporary, mode) as file:
            yield file
            file.flush()
            os.fsync(file)
        if os.path.isfile(filename):
            old = os.stat(filename)
            os.chown(temporary, old.st_uid, old.st_gid)
            shutil.copymode(filename, temporary)
        else:
            umask = os.umask(0o077)
            os.umask(umask)
            os.chmod(temporary, 0o666 & ~umask)
        os.replace(temporary, filename)
    finally:
        safe_rm(temporary)
