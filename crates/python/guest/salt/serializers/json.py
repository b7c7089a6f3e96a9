"""JSON."""

from __future__ import annotations

from typing import IO, Any

import salt.utils.json
from salt.serializers import DeserializationError, SerializationError

available = True


def serialize(obj: Any, **options: Any) -> str:
    try:
        return salt.utils.json.dumps(obj, **options)
    except (TypeError, ValueError) as error:
        raise SerializationError(error) from None


def deserialize(stream_or_string: str | bytes | IO[Any], **options: Any) -> Any:
    text = stream_or_string if isinstance(stream_or_string, (str, bytes)) else stream_or_string.read()
    try:
        return salt.utils.json.loads(text, **options)
    except ValueError as error:
        raise DeserializationError(error) from None
