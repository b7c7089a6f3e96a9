"""Going through text."""

from __future__ import annotations

from typing import Iterator


def split(orig: str, sep: str | None = None) -> Iterator[str]:
    """Unlike `str.split`, it gives nothing for what follows a final separator."""
    parts = orig.split(sep)
    yield from parts[:-1] if parts and not parts[-1] else parts
