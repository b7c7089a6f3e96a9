"""YAML, read and written by Brine, so that PyYAML need not be installed."""

from __future__ import annotations

from typing import IO, Any

from brine.channel import channel
from salt.exceptions import CommandExecutionError


class YAMLError(Exception):
    pass


def safe_load(stream: str | bytes | IO[Any]) -> Any:
    text = stream if isinstance(stream, (str, bytes)) else stream.read()
    try:
        return channel.ask("load_yaml", data=text.decode() if isinstance(text, bytes) else text)
    except CommandExecutionError as error:
        raise YAMLError(str(error)) from None


def safe_dump(data: Any, stream: IO[str] | None = None, **options: Any) -> str | None:
    options = {"allow_unicode": True, "default_flow_style": None, **options}
    text = f"{channel.ask('serialize', name='yaml', data=data, kwargs=options)}\n"
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump
