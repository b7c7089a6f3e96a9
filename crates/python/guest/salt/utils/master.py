"""What the master remembers of its minions."""

from __future__ import annotations

from typing import Any

from brine import loader


class MasterPillarUtil:
    """It reads the master's cache, and never asks a minion."""

    def __init__(self, tgt: object = "", tgt_type: str = "glob", **options: object) -> None:
        self._target = {"tgt": tgt, "tgt_type": tgt_type}

    def get_minion_grains(self) -> Any:
        return loader.runners["cache.grains"](**self._target)

    def get_minion_pillar(self) -> Any:
        return loader.runners["cache.pillar"](**self._target)

    def get_cached_mine_data(self) -> Any:
        return loader.runners["cache.mine"](**self._target)
