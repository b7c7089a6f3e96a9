"""Looking into nested data, and comparing it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Sequence

_ABSENT = object()


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter) if isinstance(key, str) else [key] if isinstance(key, int) else key:
        data = _step(data, step)
        if data is _ABSENT:
            return default
    return data


def _step(data: Any, key: Any) -> Any:
    number = int(key) if str(key).lstrip("-").isdigit() else None
    if isinstance(data, Mapping):
        return data.get(key, _ABSENT if number is None else data.get(number, _ABSENT))
    if not isinstance(data, list):
        return _ABSENT
    wanted = key if number is None else number
    for item in data:
        if isinstance(item, Mapping) and wanted in item:
            return item[wanted]
    return data[number] if number is not None and -len(data) <= number < len(data) else _ABSENT


def traverse_dict(data: Any, key: str, default: Any = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter):
        if not isinstance(data, Mapping) or step not in data:
            return default
        data = data[step]
    return data


def compare_dicts(old: Mapping[Any, Any] | None = None, new: Mapping[Any, Any] | None = None) -> dict[Any, Any]:
    old, new = old or {}, new or {}
    differing = [key for key in {**old, **new} if old.get(key, _ABSENT) != new.get(key, _ABSENT)]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in differing}


def compare_lists(old: Sequence[Any] = (), new: Sequence[Any] = ()) -> dict[str, list[Any]]:
    sides = {"new": [item for item in new if item not in old], "old": [item for item in old if item not in new]}
    return {side: items for side, items in sides.items() if items}


def decode(data: Any, encoding: str | None = None, errors: str = "strict", keep: bool = False) -> Any:
    """Turns all bytes into text. With `keep`, those that are not text stay."""
    if isinstance(data, Mapping):
        return dict(decode(list(data.items()), encoding, errors, keep))
    if isinstance(data, (list, tuple)):
        return [decode(item, encoding, errors, keep) for item in data]
    try:
        return data.decode(encoding or "utf-8", errors) if isinstance(data, (bytes, bytearray)) else data
    except UnicodeDecodeError:
        if keep:
            return data
        raise


def is_list(value: object) -> bool:
    return isinstance(value, list)


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def exactly_one(items: Sequence[object]) -> bool:
    return sum(map(bool, items)) == 1


def encode(data: Any, encoding: str | None = None, errors: str = "strict") -> Any:
    if isinstance(data, Mapping):
        return dict(encode(list(data.items()), encoding, errors))
    if isinstance(data, (list, tuple)):
        return [encode(item, encoding, errors) for item in data]
    return data.encode(encoding or "utf-8", errors) if isinstance(data, str) else data


def is_dictlist(data: object) -> bool:
    return isinstance(data, list) and all(isinstance(item, Mapping) and len(item) == 1 for item in data)


def repack_dictlist(data: Any) -> dict[Any, Any]:
    """Joins a list of one-key mappings. A plain item becomes a key with no value; anything else gives nothing."""
    items = [item if isinstance(item, (Mapping, list)) else {item: None} for item in data] if is_list(data) else []
    return {key: value for item in items for key, value in dict(item).items()} if is_dictlist(items) else {}


def sorted_ignorecase(to_sort: Sequence[str]) -> list[str]:
    return sorted(to_sort, key=str.lower)
