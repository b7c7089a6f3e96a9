"""Values as JSON. What JSON lacks is an object whose one key is a tag; `src/codec.rs` is the other side."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from io import IOBase
from typing import Any

BYTES, TUPLE, PAIRS = "\0bytes", "\0tuple", "\0pairs"
# Below the depth at which Brine's JSON reader gives up, even if each level takes a tag.
MAX_DEPTH = 60


def encode(message: Mapping[str, Any]) -> bytes:
    return json.dumps(_tagged(message, 0)).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    return dict(json.loads(line, object_hook=_untagged))


def _tagged(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, (bool, int, float)):
        return value
    if isinstance(value, str):
        return value if _is_unicode(value) else {BYTES: value.encode(errors="surrogateescape").hex()}
    if isinstance(value, (bytes, bytearray)):
        return {BYTES: value.hex()}
    if depth > MAX_DEPTH:
        raise ValueError(f"a value contains itself, or is nested more than {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        pairs = [(_tagged(key, depth + 1), _tagged(item, depth + 1)) for key, item in value.items()]
        is_plain = all(isinstance(key, str) and not key.startswith("\0") for key, _ in pairs)
        return dict(pairs) if is_plain else {PAIRS: pairs}
    if _is_collection(value):
        items = [_tagged(item, depth + 1) for item in value]
        return {TUPLE: items} if isinstance(value, tuple) else items
    return _tagged(os.fspath(value) if isinstance(value, os.PathLike) else str(value), depth)


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _is_collection(value: object) -> bool:
    # A network can be iterated too, but it means its name, and may have billions of addresses.
    return isinstance(value, Iterable) and not isinstance(value, IOBase) and type(value).__module__ != "ipaddress"


def _untagged(entries: dict[str, Any]) -> Any:
    if BYTES in entries:
        return bytes.fromhex(entries[BYTES])
    if TUPLE in entries:
        return tuple(entries[TUPLE])
    if PAIRS in entries:
        return {tuple(key) if isinstance(key, list) else key: item for key, item in entries[PAIRS]}
    return entries
