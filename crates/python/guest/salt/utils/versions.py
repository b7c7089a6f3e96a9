"""Comparing versions."""

from __future__ import annotations

import functools
import logging
import operator
import re
from typing import Callable

from brine import unheeded

_RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne}
_RELATIONS.update({">=": operator.ge, ">": operator.gt})
_BEFORE_RELEASE = ("dev", "a", "alpha", "b", "beta", "c", "rc")


@functools.total_ordering
class Version:
    """Numbers are compared as numbers, and `1.0rc1` comes before `1.0`, which equals `1`."""

    def __init__(self, version: object) -> None:
        self.vstring = str(version)
        words = re.findall(r"\d+|[a-z]+", self.vstring.lower().lstrip("v"))
        self.version = [int(word) if word.isdigit() else word for word in words]
        self.release = tuple(int(n) for n in re.findall(r"\d+", re.split(r"[^\d.]", self.vstring.lstrip("v"))[0]))
        self.major, self.minor, self.micro = (*self.release, 0, 0, 0)[:3]

    def _key(self) -> list[tuple[int, int | str]]:
        release = list(self.release)
        while release and not release[-1]:
            release.pop()
        return [*map(_rank, release), (1, ""), *map(_rank, self.version[len(self.release) :]), (1, "")]

    def __eq__(self, other: object) -> bool:
        return self._key() == Version(other)._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < Version(other)._key()

    def __hash__(self) -> int:
        return hash(tuple(self._key()))

    def __str__(self) -> str:
        return self.vstring


def _rank(part: int | str) -> tuple[int, int | str]:
    if isinstance(part, int):
        return 3, part
    return (0, _BEFORE_RELEASE.index(part)) if part in _BEFORE_RELEASE else (2, part)


LooseVersion = StrictVersion = parse = Version


def version_cmp(pkg1: object, pkg2: object, ignore_epoch: bool = False) -> int:
    left, right = (Version(str(each).split(":", 1)[-1] if ignore_epoch else each) for each in (pkg1, pkg2))
    return (left > right) - (left < right)


def compare(
    ver1: object = "",
    oper: str = "==",
    ver2: object = "",
    cmp_func: Callable[..., int | None] | None = None,
    ignore_epoch: bool = False,
) -> bool:
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return order is not None and bool(_RELATIONS[oper](order, 0))


def warn_until(
    version: object,
    message: str,
    category: type[Warning] = DeprecationWarning,
    stacklevel: int | None = None,
    _dont_call_warnings: bool = False,
    **others: object,
) -> None:
    unheeded.warn_of_arguments("warn_until", **others)
    if not _dont_call_warnings:
        text = message.replace("{version}", str(version))
        logging.getLogger(__name__).warning("%s: %s", category.__name__, text, stacklevel=stacklevel or 2)
