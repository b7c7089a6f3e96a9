"""The standard library's JSON, leaving text unescaped."""

from __future__ import annotations

import json
from json import load, loads
from typing import IO, Any

__all__ = ["dump", "dumps", "find_json", "load", "loads"]


def dumps(obj: Any, **options: Any) -> str:
    options.setdefault("ensure_ascii", False)
    return json.dumps(obj, **options)


def dump(obj: Any, fp: IO[str], **options: Any) -> None:
    fp.write(dumps(obj, **options))


def find_json(raw: str) -> Any:
    """The first object or list that starts a line."""
    lines = raw.splitlines()
    for number, line in enumerate(lines):
        if line.lstrip().startswith(("{", "[")):
            try:
                return json.JSONDecoder().raw_decode("\n".join(lines[number:]).lstrip())[0]
            except ValueError:
                continue
    raise ValueError("there is no JSON in the text")
