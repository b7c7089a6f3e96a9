"""A returner's settings."""

from __future__ import annotations

from typing import Any, Mapping

from brine import loader


def get_returner_options(
    virtualname: str | None = None,
    ret: Mapping[str, Any] | None = None,
    attrs: Mapping[str, str] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """`attrs` gives each option's name in the result, and in the settings below `virtualname`."""
    job, setting = ret or {}, loader.functions["config.option"]
    sections = [f"{job['ret_config']}.{virtualname}", virtualname] if job.get("ret_config") else [virtualname]

    def look_up(name: str) -> Any:
        for section in sections:
            nested = setting(section)
            for value in (setting(f"{section}.{name}"), nested.get(name) if isinstance(nested, Mapping) else None):
                if value not in (None, ""):
                    return value
        return None

    defaults = kwargs.get("defaults") or {}
    found = {key: look_up(name) for key, name in (attrs or {}).items()}
    options = {key: defaults.get(key) if value is None else value for key, value in found.items()}
    if profile := options.get(kwargs.get("profile_attr", "")):
        shared = setting(profile) or {}
        options.update({key: shared.get(f"{virtualname}.{name}") for key, name in kwargs["profile_attrs"].items()})
    return {**{key: value for key, value in options.items() if value is not None}, **job.get("ret_kwargs", {})}
