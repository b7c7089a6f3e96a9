"""The tables of the running job. Whatever options are passed, no other set of modules is loaded."""

from __future__ import annotations

from typing import Any

from brine import loader, scope
from brine.tables import Table


def minion_mods(opts: object, *args: object, **kwargs: object) -> Table:
    return loader.functions


def states(opts: object, *args: object, **kwargs: object) -> Table:
    return loader.states


def utils(opts: object, *args: object, **kwargs: object) -> Table:
    return loader.utils


def grains(opts: object, *args: object, **kwargs: object) -> dict[str, Any]:
    return scope.grains.copy()
