"""The settings of the running job, and of the master on its machine."""

from __future__ import annotations

import copy
import os
from typing import Any

from brine import scope, unheeded
from brine.tables import built_in
from salt.exceptions import SaltConfigurationError


def minion_config(
    path: str | None = None,
    env_var: str = "SALT_MINION_CONFIG",
    defaults: object = None,
    cache_minion_id: bool = False,
    ignore_config_errors: bool = True,
    minion_id: str | None = None,
    **others: object,
) -> dict[str, Any]:
    """The settings were read without errors and the id is settled, so the two flags have nothing left to do."""
    _require_own_source("minion_config", path, env_var, defaults=defaults, **others)
    if scope.opts.get("__role") == "master":
        raise SaltConfigurationError("Brine does not give a minion's settings to code that runs in a master")
    unheeded.warn_of_settings("minion_config", {"id": minion_id} if minion_id else None)
    return copy.deepcopy(scope.opts.copy())


def master_config(
    path: str | None = None,
    env_var: str = "SALT_MASTER_CONFIG",
    defaults: object = None,
    exit_on_config_errors: bool = False,
    **others: object,
) -> dict[str, Any]:
    """An error in the settings always fails the call."""
    _require_own_source("master_config", path, env_var, defaults=defaults, **others)
    if scope.opts.get("__role") == "master":
        return copy.deepcopy(scope.opts.copy())
    settings: dict[str, Any] = built_in("functions", "saltutil.wheel")("config.values")["return"]
    unheeded.master_settings.update(settings)
    return copy.deepcopy(settings)


def client_config(
    path: str | None = None, env_var: str = "SALT_CLIENT_CONFIG", defaults: object = None, **others: Any
) -> dict[str, Any]:
    return master_config(path, env_var, defaults, **others)


def _require_own_source(who: str, path: str | None, env_var: str, **arguments: object) -> None:
    if path and not unheeded.is_in_own_folder(path):
        own = os.path.dirname(scope.opts["conf_file"])
        raise SaltConfigurationError(f"Brine reads only the settings in {own}, not {path}")
    named = os.environ.get(env_var or "", "")
    unheeded.warn_of_file(named if os.path.isfile(named) else path)
    unheeded.warn_of_arguments(who, **arguments)
