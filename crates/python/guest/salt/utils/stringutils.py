"""Text and bytes."""

from __future__ import annotations

import contextlib
import difflib
import fnmatch
import re
from typing import Any


def to_bytes(s: str | bytes | bytearray, encoding: str | None = None, errors: str = "strict") -> bytes:
    if isinstance(s, str):
        return s.encode(encoding or "utf-8", errors)
    if isinstance(s, (bytes, bytearray)):
        return bytes(s)
    raise TypeError(f"expected text or bytes, not {type(s).__name__}")


def to_str(s: str | bytes | bytearray, encoding: str | None = None, errors: str = "strict") -> str:
    return s if isinstance(s, str) else to_bytes(s).decode(encoding or "utf-8", errors)


to_unicode = to_str


def to_num(text: str) -> int | float | str:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return text


def is_quoted(value: object) -> str:
    """The quote that the text stands in, if any."""
    return value[0] if isinstance(value, str) and value[:1] in ("'", '"') and value[0] == value[-1] else ""


def dequote(value: Any) -> Any:
    return value[1:-1] if is_quoted(value) else value


def expr_match(line: str, expr: str) -> bool:
    """`expr` is a glob or a regular expression."""
    with contextlib.suppress(re.error):
        return fnmatch.fnmatch(line, expr) or bool(re.fullmatch(expr, line))
    return False


def get_diff(a: list[str], b: list[str], *args: Any, **kwargs: Any) -> str:
    return "".join(difflib.unified_diff([*map(to_str, a)], [*map(to_str, b)], *args, **kwargs))
