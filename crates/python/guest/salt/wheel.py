"""Calling wheel functions on the master of this machine."""

from __future__ import annotations

from typing import Any

from brine.master import MasterClient, Named
from brine.tables import built_in
from salt.exceptions import CommandExecutionError


class WheelClient(MasterClient):
    def _call(self, fun: str, args: list[Any], kwargs: Named, details: Named, full_return: bool) -> Any:
        answer = built_in("functions", "saltutil.wheel")(fun, *args, **kwargs, **details)
        if full_return:
            return answer
        if not answer["success"]:
            raise CommandExecutionError(answer["return"])
        return answer["return"]
