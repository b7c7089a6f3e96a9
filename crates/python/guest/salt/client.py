"""Calling functions, here and on minions."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Sequence

from brine import loader, unheeded
from brine.tables import built_in


class Caller:
    """Calls the functions of the running job."""

    def __init__(self, c_path: str | None = None, mopts: Mapping[str, Any] | None = None) -> None:
        unheeded.warn_of_file(c_path)
        unheeded.warn_of_settings("Caller", mopts)

    def cmd(self, fun: str, *args: Any, **kwargs: Any) -> Any:
        return loader.functions[fun](*args, **kwargs)

    function = cmd


class LocalClient:
    """Sends jobs through the master that this code runs on."""

    def __init__(self, c_path: str | None = None, mopts: Mapping[str, Any] | None = None) -> None:
        unheeded.warn_of_file(c_path)
        unheeded.warn_of_settings("LocalClient", mopts, honoured=("timeout",))
        self._timeout = (mopts or {}).get("timeout")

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
        **options: Any,
    ) -> Any:
        """`options` may be `ret`, `jid` and `full_return`."""
        execute = loader.runners["salt.execute"]
        tgt_type = options.pop("expr_form", tgt_type)
        timeout = self._timeout if timeout is None else timeout
        return execute(tgt, fun, arg=list(arg), timeout=timeout, tgt_type=tgt_type, kwarg=kwarg, **options)

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:
        """The returns come only once all are in."""
        returns = self.cmd(*args, **kwargs, full_return=True)
        yield from ({minion: returned} for minion, returned in returns.items() if returned)

    def cmd_batch(self, *args: Any, batch: str = "10%", **kwargs: Any) -> Iterator[dict[str, Any]]:
        if len(args) < 4:
            kwargs.setdefault("timeout", self._timeout)
        returns = built_in("functions", "saltutil.cmd")(*args, **kwargs, batch=batch)
        yield from ({minion: returned["ret"]} for minion, returned in returns.items())


def get_local_client(c_path: str | None = None, mopts: Mapping[str, Any] | None = None) -> LocalClient:
    return LocalClient(c_path, mopts)
