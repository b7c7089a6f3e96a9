"""What old modules use of `six`, as it is on Python 3."""

from __future__ import annotations

import io
import sys
import urllib.parse
from types import ModuleType
from typing import Any, Iterator, Mapping

PY2, PY3 = False, True
string_types, integer_types = (str,), (int,)
text_type, binary_type = str, bytes
StringIO, BytesIO = io.StringIO, io.BytesIO


def iteritems(mapping: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    return iter(mapping.items())


def iterkeys(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping)


def itervalues(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.values())


def _package(name: str, **members: object) -> ModuleType:
    package = sys.modules[f"{__name__}.{name}"] = ModuleType(f"{__name__}.{name}")
    vars(package).update(members, __path__=[])
    return package


__path__: list[str] = []
sys.modules[f"{__name__}.moves.urllib.parse"] = urllib.parse
_urllib = _package("moves.urllib", parse=urllib.parse)
moves = _package("moves", urllib=_urllib, range=range, map=map, zip=zip, filter=filter, StringIO=StringIO)
