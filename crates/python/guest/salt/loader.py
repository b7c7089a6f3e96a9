"""The tables of the running job. Whatever options are passed, no other set of modules is loaded."""

from __future__ import annotations

import functools
from typing import Any, Mapping

from brine import loader, scope
from brine.tables import Function, Runners, Table, built_in


def minion_mods(opts: object, *args: object, **kwargs: object) -> Table:
    return loader.functions


def states(opts: object, *args: object, **kwargs: object) -> Table:
    return loader.states


def utils(opts: object, *args: object, **kwargs: object) -> Table:
    return loader.utils


def runner(opts: object, *args: object, **kwargs: object) -> Runners:
    return loader.runners


def matchers(opts: Mapping[str, Any]) -> dict[str, Function]:
    """They take the id from `opts`, and the grains and pillar from the running job."""
    by_id = {kind: {"minion_id": opts.get("id")} for kind in ("compound", "glob", "list", "pcre")}
    others = ("grain", "grain_pcre", "ipcidr", "pillar", "pillar_pcre")
    return {
        f"{kind}_match.match": functools.partial(built_in("functions", f"match.{kind}"), **by_id.get(kind, {}))
        for kind in (*by_id, *others)
    }


def grains(opts: object, *args: object, **kwargs: object) -> dict[str, Any]:
    return scope.grains.copy()


def render(opts: object, *args: object, **kwargs: object) -> object:
    """Only for passing to `salt.template.compile_template`, which uses Brine's renderers."""
    return object()
