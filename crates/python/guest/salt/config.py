"""The settings of the running job, and of the master on its machine."""

from __future__ import annotations

import os
from typing import Any

from brine import scope
from brine.tables import built_in
from salt.exceptions import SaltConfigurationError


def minion_config(path: str | None = None, **options: object) -> dict[str, Any]:
    _require_own_folder(path)
    if scope.opts.get("__role") == "master":
        raise SaltConfigurationError("Brine does not give a minion's settings to code that runs in a master")
    return scope.opts.copy()


def master_config(path: str | None = None, **options: object) -> dict[str, Any]:
    _require_own_folder(path)
    if scope.opts.get("__role") == "master":
        return scope.opts.copy()
    return dict(built_in("functions", "saltutil.wheel")("config.values")["return"])


client_config = master_config


def _require_own_folder(path: str | None) -> None:
    own = os.path.dirname(scope.opts["conf_file"])
    if path and os.path.realpath(os.path.dirname(path)) != os.path.realpath(own):
        raise SaltConfigurationError(f"Brine reads only the settings in {own}, not {path}")
