"""Compiling a minion's pillar."""

from __future__ import annotations

from typing import Any, Mapping

from brine import loader, scope, unheeded


class Pillar:
    """A runner may ask for any minion's; other code only for that of the minion it works for."""

    def __init__(
        self,
        opts: Mapping[str, Any] | None,
        grains: Mapping[str, Any] | None,
        minion_id: str,
        saltenv: str | None = None,
        pillarenv: str | None = None,
    ) -> None:
        unheeded.warn_of_settings("Pillar", opts, honoured=("id", "grains", "saltenv", "pillarenv"))
        # The arguments win over the settings of the same names.
        if opts is not None and opts is not scope.opts:
            saltenv, pillarenv = saltenv or opts.get("saltenv"), pillarenv or opts.get("pillarenv")
        self._grains, self._id = dict(grains or {}), minion_id
        self._environments = {name: env for name, env in (("saltenv", saltenv), ("pillarenv", pillarenv)) if env}

    def compile_pillar(self) -> Any:
        if self._id == scope.opts["id"]:
            if any(scope.grains.get(name) != value for name, value in self._grains.items()):
                unheeded.warn("`Pillar` uses its own minion's real `grains`, and not the given ones")
            return loader.functions["pillar.items"](**self._environments)
        return loader.runners["pillar.show_pillar"](self._id, **{**self._grains, **self._environments})


get_pillar = Pillar
