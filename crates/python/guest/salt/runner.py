"""Calling runners on the master of this machine."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from brine import loader


class RunnerClient:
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
        return loader.runners[fun](*(arg or ()), **(kwarg or {}))
