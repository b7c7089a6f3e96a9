"""Decorators for modules' functions."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable


def depends(*dependencies: object, fallback_function: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Drops or replaces a function unless each dependency is true, or is a name that its file has imported."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any] | None:
        known = inspect.unwrap(function).__globals__
        is_met = all(each in known if isinstance(each, str) else each for each in dependencies)
        return function if is_met else fallback_function

    return decorate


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
