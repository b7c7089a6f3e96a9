"""`__opts__`, `__grains__` and `__pillar__`, as the request in hand sees them. Each is fetched when first read."""

from __future__ import annotations

import copy
from typing import Any, Callable, Dict, Iterator, MutableMapping

from brine.channel import Message, channel

Data = Dict[Any, Any]

#: The configuration, from Brine's greeting.
settings: Data = {}
#: `__context__`, which lasts as long as the job.
context: Data = {}
_last_pillar: list[Data] = [{}]


def request() -> Message:
    if not channel.requests:
        raise RuntimeError("Salt's dunders cannot be used after the call has returned")
    return channel.requests[-1]


def forget_data() -> None:
    """After a function that may have changed the grains or the pillar."""
    for outer in channel.requests:
        for key in ("grains", "some_grains", "pillar"):
            outer.pop(key, None)


def _remembered(key: str, fetch: Callable[[], Data]) -> Data:
    current = request()
    if key not in current:
        current[key] = fetch()
    data: Data = current[key]
    return data


def _fetch_pillar() -> Data:
    if (changed := channel.ask("pillar")) is not None:
        _last_pillar[0] = changed
    return _last_pillar[0]


def _fetch_grains() -> Data:
    return {**channel.ask("grains"), **request().get("some_grains", {})}


class _Settings(Data):
    def __missing__(self, key: str) -> Any:
        if key not in ("grains", "pillar"):
            raise KeyError(key)
        return (grains if key == "grains" else pillar).value()

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self or key in ("grains", "pillar") else default


def _make_opts() -> Data:
    current = request()
    chosen = {key: current[key] for key in ("saltenv", "pillarenv") if current[key] is not None}
    return _Settings({**settings, **chosen, "test": current["test"]})


class Live(MutableMapping[Any, Any]):
    """A mapping that stands for another one, which depends on the request."""

    def __init__(self, source: Callable[[], Data]) -> None:
        self._source = source

    def value(self) -> Data:
        return self._source()

    def copy(self) -> Data:
        return dict(self.value())

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Data:
        return copy.deepcopy(dict(self.value()), memo)

    def __getitem__(self, key: Any) -> Any:
        return self.value()[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self.value()[key] = item

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())


class _Grains(Live):
    """Reading one grain does not gather the slow ones."""

    def __getitem__(self, key: Any) -> Any:
        if "grains" in request() or not isinstance(key, str):
            return self.value()[key]
        known = _remembered("some_grains", dict)
        if key not in known:
            known.update((key, found) for found in channel.ask("grain", name=key))
        return known[key]


opts = Live(lambda: _remembered("opts", _make_opts))
grains = _Grains(lambda: _remembered("grains", _fetch_grains))
pillar = Live(lambda: _remembered("pillar", _fetch_pillar))


def changed_test() -> bool | None:
    """What user code has set `__opts__["test"]` to, if that is not what Brine said."""
    current = request()
    wanted = bool(current.get("opts", current).get("test"))
    return None if wanted == current["test"] else wanted
