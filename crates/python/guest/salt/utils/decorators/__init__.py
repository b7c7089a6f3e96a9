"""Decorators for modules' functions."""

from __future__ import annotations

import functools
from typing import Any, Callable


def memoize(function: Callable[..., Any]) -> Callable[..., Any]:
    """Arguments are told apart by their text, so they need not be hashable."""
    results: dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in results:
            results[key] = function(*args, **kwargs)
        return results[key]

    return remembering
