"""Helpers."""

from types import ModuleType

from brine.shims import submodule


def __getattr__(name: str) -> ModuleType:
    return submodule(__name__, name)
