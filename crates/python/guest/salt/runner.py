"""Calling runners on the master of this machine."""

from __future__ import annotations

from typing import Any

from brine import loader
from brine.channel import channel
from brine.master import MasterClient, Named
from brine.requests import takes
from brine.tables import built_in


class RunnerClient(MasterClient):
    def _call(self, fun: str, args: list[Any], kwargs: Named, details: Named, full_return: bool) -> Any:
        # Only a run through the master has a record, for `full_return` to give and for the user to be named in.
        if full_return or "__pub_user" in details or not channel.ask("find", table="runners", name=fun):
            run = built_in("functions", "saltutil.runner")
            others = {name: value for name, value in details.items() if name != "__pub_user"}
            user = {"__pub_user": details.get("__pub_user")}
            return run(fun, arg=args, kwarg={**kwargs, **others}, full_return=full_return, **user)
        own = loader.runners[fun]
        return own(*args, **kwargs, **{name: value for name, value in details.items() if takes(own, name)})
