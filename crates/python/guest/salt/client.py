"""Calling functions, here and on minions."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from brine import loader


class Caller:
    """Calls the functions of the running job."""

    def __init__(self, c_path: str | None = None, mopts: object = None) -> None:
        pass

    def cmd(self, fun: str, *args: Any, **kwargs: Any) -> Any:
        return loader.functions[fun](*args, **kwargs)

    function = cmd


class LocalClient:
    """Sends jobs through the master that this code runs on."""

    def __init__(self, c_path: str | None = None, mopts: object = None) -> None:
        pass

    def __enter__(self) -> LocalClient:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def cmd(
        self,
        tgt: str | Sequence[str],
        fun: str,
        arg: Sequence[Any] = (),
        timeout: int | None = None,
        tgt_type: str = "glob",
        kwarg: Mapping[str, Any] | None = None,
    ) -> Any:
        execute = loader.runners["salt.execute"]
        return execute(tgt, fun, arg=list(arg), timeout=timeout, tgt_type=tgt_type, kwarg=kwarg)


def get_local_client(c_path: str | None = None, mopts: object = None) -> LocalClient:
    return LocalClient(c_path, mopts)
