"""How two mappings differ."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

Data = Mapping[Any, Any]


class DictDiffer:
    def __init__(self, current_dict: Data, past_dict: Data) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict
        self.intersect = current_dict.keys() & past_dict.keys()

    def added(self) -> set[Any]:
        return self.current_dict.keys() - self.intersect

    def removed(self) -> set[Any]:
        return self.past_dict.keys() - self.intersect

    def changed(self) -> set[Any]:
        return {key for key in self.intersect if self.past_dict[key] != self.current_dict[key]}

    def unchanged(self) -> set[Any]:
        return self.intersect - self.changed()


diff = DictDiffer


def deep_diff(old: Data, new: Data, ignore: Sequence[Any] | None = None) -> dict[str, Data]:
    """`ignore` names keys of the top level."""
    old, new = ({key: side[key] for key in side if key not in (ignore or ())} for side in (old, new))
    sides = {"old": _without(old, new), "new": _without(new, old)}
    return {name: side for name, side in sides.items() if side}


def _without(data: Data, other: Data) -> Data:
    rest = {key: value for key, value in data.items() if key not in other or other[key] != value}
    for key, value in rest.items():
        if isinstance(value, Mapping) and isinstance(other.get(key), Mapping):
            rest[key] = _without(value, other[key])
    return rest
