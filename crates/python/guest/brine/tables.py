"""`__salt__`, `__states__` and `__utils__`."""

from __future__ import annotations

import importlib
from typing import Any, Callable, Iterator, Mapping

from brine import scope
from brine.channel import channel

Function = Callable[..., Any]

_CHANGE_DATA = ("saltutil.", "state.", "grains.set", "grains.append", "grains.remove", "grains.del")


class Table(Mapping[str, Function]):
    """Functions by dotted name. A user's own is the function itself, so any object can be passed to it."""

    def __init__(self, table: str, load: Callable[[str, str, str], Function]) -> None:
        self._table, self._load = table, load

    def __getitem__(self, name: str) -> Function:
        if isinstance(name, str) and (found := channel.ask("find", table=self._table, name=name)):
            return self._load(found["path"], name, self._table) if found["path"] else built_in(self._table, name)
        if self._table == "utils" and (utility := _salt_utility(name)):
            return utility
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        yield from channel.ask("names", table=self._table)

    def __len__(self) -> int:
        return len(channel.ask("names", table=self._table))

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, module: str) -> _Module:
        if module.startswith("_"):
            raise AttributeError(module)
        return _Module(self, module)

    def value(self) -> Table:
        return self


class Runners(Table):
    """`__runner__`, and a runner's `__salt__`. The built-in ones are reached through `saltutil.runner`."""

    def __getitem__(self, name: str) -> Function:
        if found := channel.ask("find", table="runners", name=name):
            return self._load(found["path"], name, "runners")
        return lambda *args, **kwargs: _run(name, list(args), kwargs)

    def __contains__(self, name: object) -> bool:
        return any(name == known for known in self)

    def __iter__(self) -> Iterator[str]:
        # While runners are being listed, they are the only functions that there are.
        if channel.ask("find", table="functions", name="saltutil.runner", built_in=True):
            yield from _run("doc.runner", [], {})
        else:
            yield from channel.ask("names", table="functions")

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _run(runner: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    return built_in("functions", "saltutil.runner")(runner, arg=args, kwarg=kwargs)


class _Module:
    """For `__salt__.cmd.run`."""

    def __init__(self, table: Table, name: str) -> None:
        self._table, self._name = table, name

    def __getattr__(self, function: str) -> Function:
        try:
            return self._table[f"{self._name}.{function}"]
        except KeyError:
            raise AttributeError(f"'{self._name}.{function}' is not available") from None


def built_in(table: str, name: str) -> Function:
    """Brine's own function or state, even if a user's module has replaced it."""

    def call(*args: Any, **kwargs: Any) -> Any:
        fields = {"args": list(args), "kwargs": kwargs, "test": scope.changed_test()}
        try:
            value, retcode = channel.ask("call", table=table, name=name, built_in=True, **fields)
        finally:
            if table == "states" or name.startswith(_CHANGE_DATA):
                scope.forget_data()
        # As in Salt, the last command's exit status becomes the job's.
        if retcode or name.startswith("cmd."):
            scope.context["retcode"] = retcode
        return value

    call.__name__ = call.__qualname__ = name.partition(".")[2]
    return call


def _salt_utility(name: object) -> Function | None:
    module, _, function = str(name).partition(".")
    try:
        return getattr(importlib.import_module(f"salt.utils.{module}"), function, None)
    except ImportError:
        return None
