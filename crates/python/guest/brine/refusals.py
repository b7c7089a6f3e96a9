"""Salt's classes can work from any settings, and Brine's only from the job's. What asks for others is refused."""

from __future__ import annotations

import os
from typing import Any, Collection, Mapping

from brine import scope
from brine.tables import Table
from salt.exceptions import SaltConfigurationError, SaltInvocationError

#: The master's settings, once `salt.config` has given them to code on a minion.
master_settings: dict[str, Any] = {}

_ABSENT = object()


def require_own_settings(who: str, opts: Mapping[str, Any] | None, honoured: Collection[str] = ()) -> None:
    """`honoured` names the settings that the caller reads from `opts` itself."""
    if opts is None or opts is scope.opts:
        return
    if changed := [str(name) for name, value in opts.items() if name not in honoured and not _is_own(name, value)]:
        raise SaltConfigurationError(f"`{who}` uses the running job's settings, and cannot change {_listed(changed)}")


def _is_own(name: str, value: object) -> bool:
    data = {"grains": scope.grains, "pillar": scope.pillar}
    # Comparing the data fetches it, so that comes last.
    return value is data.get(name, _ABSENT) or any(
        known.get(name, _ABSENT) == value for known in (scope.settings, master_settings, scope.opts, data)
    )


def require_own_file(path: str | None) -> None:
    if not path:
        return
    own_folder, own_name = os.path.split(scope.opts["conf_file"])
    folder, name = os.path.split(path)
    if os.path.realpath(folder) != os.path.realpath(own_folder) or name not in (own_name, "master", "minion"):
        raise SaltConfigurationError(f"Brine reads only the `master` and `minion` files in {own_folder}, not {path}")


def require_own_parts(who: str, **arguments: object) -> None:
    """Each argument must be empty, or be a dunder of the running job."""
    foreign = [
        name for name, value in arguments.items() if value and not (isinstance(value, Table) or value is scope.context)
    ]
    if foreign:
        raise SaltInvocationError(f"`{who}` does not support this value of {_listed(foreign)}")


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
