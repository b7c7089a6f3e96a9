"""What the master knows of its minions."""

from __future__ import annotations

from typing import Any, Callable, Dict, Mapping

from brine import loader, unheeded
from salt.client import LocalClient
from salt.pillar import Pillar

ByMinion = Dict[str, Any]


class MasterPillarUtil:
    """`use_cached_*` puts the cache before fresh data, and `*_fallback` lets the other fill the gaps."""

    def __init__(
        self,
        tgt: object = "",
        tgt_type: str = "glob",
        saltenv: str | None = None,
        use_cached_grains: bool = True,
        use_cached_pillar: bool = True,
        grains_fallback: bool = True,
        pillar_fallback: bool = True,
        opts: Mapping[str, Any] | None = None,
        **others: object,
    ) -> None:
        unheeded.warn_of_arguments("MasterPillarUtil", **others)
        unheeded.warn_of_settings("MasterPillarUtil", opts, honoured=("timeout",))
        self._target, self._saltenv = {"tgt": tgt, "tgt_type": tgt_type}, saltenv
        self._client = LocalClient(mopts=opts)
        self._grains_order = use_cached_grains, grains_fallback
        self._pillar_order = use_cached_pillar, pillar_fallback

    def get_minion_grains(self) -> ByMinion:
        return _choose(loader.runners["cache.grains"](**self._target), self._ask_for_grains, *self._grains_order)

    def get_minion_pillar(self) -> ByMinion:
        return _choose(loader.runners["cache.pillar"](**self._target), self._compile_pillars, *self._pillar_order)

    def get_cached_mine_data(self) -> Any:
        return loader.runners["cache.mine"](**self._target)

    def _ask_for_grains(self, minions: list[str]) -> ByMinion:
        answers = self._client.cmd(minions, "grains.items", tgt_type="list")
        return {minion: grains for minion, grains in answers.items() if isinstance(grains, dict)}

    def _compile_pillars(self, minions: list[str]) -> ByMinion:
        grains = self.get_minion_grains()
        known = (minion for minion in minions if grains.get(minion))
        return {minion: Pillar(None, grains[minion], minion, self._saltenv).compile_pillar() for minion in known}


def _choose(cached: ByMinion, fetch: Callable[[list[str]], ByMinion], use_cached: bool, fallback: bool) -> ByMinion:
    """`cached` has an entry for each targeted minion, if only an empty one."""
    wanted = [minion for minion, data in cached.items() if not use_cached or (fallback and not data)]
    fresh = fetch(wanted) if wanted else {}
    return {minion: fresh.get(minion) or (data if use_cached or fallback else {}) for minion, data in cached.items()}
