"""Compiling a minion's pillar."""

from __future__ import annotations

from typing import Any, Mapping

from brine import loader, scope


class Pillar:
    """A runner may ask for any minion's; other code only for that of the minion it works for."""

    def __init__(
        self,
        opts: object,
        grains: Mapping[str, Any] | None,
        minion_id: str,
        saltenv: str | None = None,
        pillarenv: str | None = None,
    ) -> None:
        self._grains, self._id = dict(grains or {}), minion_id
        self._environments = {name: env for name, env in (("saltenv", saltenv), ("pillarenv", pillarenv)) if env}

    def compile_pillar(self) -> Any:
        if self._id == scope.opts["id"]:
            return loader.functions["pillar.items"](**self._environments)
        return loader.runners["pillar.show_pillar"](self._id, **{**self._grains, **self._environments})


get_pillar = Pillar
