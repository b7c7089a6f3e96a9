"""Salt's classes can work from any settings, and Brine's only from the job's. What asks for others is warned of."""

from __future__ import annotations

import logging
import os
from typing import Any, Collection, Mapping

from brine import scope
from brine.tables import Table
from salt.exceptions import SaltConfigurationError

#: The master's settings, once `salt.config` has given them to code on a minion.
master_settings: dict[str, Any] = {}

_ABSENT = object()


def warn_of_settings(who: str, opts: Mapping[str, Any] | None, honoured: Collection[str] = ()) -> None:
    """`honoured` names the settings that the caller reads from `opts` itself."""
    if opts is None or opts is scope.opts:
        return
    changed = [str(name) for name, value in opts.items() if name not in honoured and not _is_own(name, value)]
    # Going on would change the machine in what was meant as a dry run.
    if "test" in changed and opts["test"]:
        raise SaltConfigurationError(f"`{who}` uses the running job's settings, and cannot turn `test` on")
    if changed:
        warn(f"`{who}` uses the running job's settings, and not the given {_listed(changed)}")


def _is_own(name: str, value: object) -> bool:
    data = {"grains": scope.grains, "pillar": scope.pillar}
    # Comparing the data fetches it, so that comes last.
    return value is data.get(name, _ABSENT) or any(
        known.get(name, _ABSENT) == value for known in (scope.settings, master_settings, scope.opts, data)
    )


def warn_of_file(path: str | None) -> None:
    own_folder, own_name = os.path.split(scope.opts["conf_file"])
    if path and not (is_in_own_folder(path) and os.path.basename(path) in (own_name, "master", "minion")):
        warn(f"Brine reads only the `master` and `minion` files in {own_folder}, not {path}")


def is_in_own_folder(path: str) -> bool:
    own: str = os.path.dirname(scope.opts["conf_file"])
    return os.path.realpath(os.path.dirname(path)) == os.path.realpath(own)


def warn_of_arguments(who: str, **arguments: object) -> None:
    """Names each argument that is neither empty nor a dunder of the running job."""
    foreign = [
        name for name, value in arguments.items() if value and not (isinstance(value, Table) or value is scope.context)
    ]
    if foreign:
        warn(f"`{who}` does not use this value of {_listed(foreign)}")


def warn(message: str) -> None:
    logging.getLogger(__name__).warning("%s", message)


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
