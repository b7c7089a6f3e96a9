"""Fetching users' modules."""

from __future__ import annotations

from typing import Any, Mapping

from brine import unheeded
from brine.tables import built_in


def sync(
    opts: Mapping[str, Any], form: str, saltenv: str | list[str] | None = None, **lists: Any
) -> tuple[list[str], bool]:
    """Returns the modules that are new or changed, and whether there are any."""
    unheeded.warn_of_settings("extmods.sync", opts)
    synced = built_in("functions", f"saltutil.sync_{form}")(saltenv=saltenv or "base", **lists)
    return synced, bool(synced)
