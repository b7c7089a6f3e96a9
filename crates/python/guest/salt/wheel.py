"""Calling wheel functions on the master of this machine."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from brine.tables import built_in
from salt.exceptions import CommandExecutionError


class WheelClient:
    def __init__(self, opts: object = None) -> None:
        pass

    def cmd(
        self,
        fun: str,
        arg: Sequence[Any] | None = None,
        pub_data: object = None,
        kwarg: Mapping[str, Any] | None = None,
        print_event: bool = True,
    ) -> Any:
        answer = built_in("functions", "saltutil.wheel")(fun, *(arg or ()), **(kwarg or {}))
        if not answer["success"]:
            raise CommandExecutionError(answer["return"])
        return answer["return"]
