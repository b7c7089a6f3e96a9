"""The tables of the running job. No other set of modules is loaded, so arguments that ask for one are warned of."""

from __future__ import annotations

import functools
from typing import Any, Collection, Iterator, Mapping

from brine import loader, scope, unheeded
from brine.tables import Function, Table, built_in

Opts = Mapping[str, Any]

#: Only for passing to `salt.template.compile_template`, which uses Brine's renderers.
RENDERERS = object()


def minion_mods(
    opts: Opts,
    context: object = None,
    utils: object = None,
    whitelist: Collection[str] | None = None,
    *more: object,
    **parts: object,
) -> Table:
    _warn_of_others("minion_mods", opts, *more, context=context, utils=utils, **parts)
    return _only(loader.functions, whitelist)


def states(
    opts: Opts,
    functions: object = None,
    utils: object = None,
    serializers: object = None,
    whitelist: Collection[str] | None = None,
    *more: object,
    **parts: object,
) -> Table:
    _warn_of_others("states", opts, *more, functions=functions, utils=utils, serializers=serializers, **parts)
    return _only(loader.states, whitelist)


def utils(
    opts: Opts, whitelist: Collection[str] | None = None, context: object = None, *more: object, **parts: object
) -> Table:
    _warn_of_others("utils", opts, *more, context=context, **parts)
    return _only(loader.utils, whitelist)


def runner(
    opts: Opts,
    utils: object = None,
    context: object = None,
    whitelist: Collection[str] | None = None,
    *more: object,
    **parts: object,
) -> Table:
    _warn_of_others("runner", opts, *more, utils=utils, context=context, **parts)
    return _only(loader.runners, whitelist)


def matchers(opts: Mapping[str, Any]) -> dict[str, Function]:
    """They take the id from `opts`, and the grains and pillar from the running job."""
    unheeded.warn_of_settings("salt.loader.matchers", opts, honoured=("id",))
    by_id = {kind: {"minion_id": opts.get("id")} for kind in ("compound", "glob", "list", "pcre")}
    others = ("grain", "grain_pcre", "ipcidr", "pillar", "pillar_pcre")
    return {
        f"{kind}_match.match": functools.partial(built_in("functions", f"match.{kind}"), **by_id.get(kind, {}))
        for kind in (*by_id, *others)
    }


def grains(opts: Opts, force_refresh: bool = False, *more: object, **parts: object) -> dict[str, Any]:
    _warn_of_others("grains", opts, *more, **parts)
    if force_refresh:
        built_in("functions", "saltutil.refresh_grains")(refresh_pillar=False)
    return scope.grains.copy()


def render(opts: Opts, functions: object = None, states: object = None, *more: object, **parts: object) -> object:
    _warn_of_others("render", opts, *more, functions=functions, states=states, **parts)
    return RENDERERS


def _warn_of_others(
    name: str, opts: Opts, *more: object, initial_load: object = False, loaded_base_name: object = None, **parts: object
) -> None:
    """The two named arguments only steer how Salt imports, and change no function's result."""
    unheeded.warn_of_settings(f"salt.loader.{name}", opts)
    unheeded.warn_of_arguments(f"salt.loader.{name}", args=any(more), **parts)


def _only(table: Table, whitelist: Collection[str] | None) -> Table:
    return _Whitelisted(table, whitelist) if whitelist else table


class _Whitelisted(Table):
    """The functions of some of a table's modules."""

    def __init__(self, whole: Table, modules: Collection[str]) -> None:
        self._whole, self._modules = whole, modules

    def __getitem__(self, name: str) -> Function:
        if not self._lists(name):
            raise KeyError(name)
        return self._whole[name]

    def __contains__(self, name: object) -> bool:
        return self._lists(name) and name in self._whole

    def __iter__(self) -> Iterator[str]:
        return filter(self._lists, self._whole)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _lists(self, name: object) -> bool:
        return str(name).partition(".")[0] in self._modules
