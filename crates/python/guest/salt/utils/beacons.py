"""A beacon's settings."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

Settings = Sequence[Mapping[str, Any]]


def list_to_dict(config: Settings) -> dict[str, Any]:
    return {name: value for item in config for name, value in item.items()}


def remove_hidden_options(config: Settings, whitelist: Sequence[str]) -> Settings:
    return [item for item in config if not any(name.startswith("_") and name not in whitelist for name in item)]
