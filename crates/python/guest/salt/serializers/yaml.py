"""YAML, read and written by Brine."""

from __future__ import annotations

from typing import IO, Any

import salt.utils.yaml
from brine.channel import channel
from salt.exceptions import CommandExecutionError
from salt.serializers import DeserializationError, SerializationError

available = True


def serialize(obj: Any, **options: Any) -> str:
    try:
        return str(channel.ask("serialize", name="yaml", data=obj, kwargs=options))
    except CommandExecutionError as error:
        raise SerializationError(error) from None


def deserialize(stream_or_string: str | bytes | IO[Any]) -> Any:
    try:
        return salt.utils.yaml.safe_load(stream_or_string)
    except salt.utils.yaml.YAMLError as error:
        raise DeserializationError(error) from None
