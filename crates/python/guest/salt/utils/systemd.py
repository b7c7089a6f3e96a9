"""Whether systemd is in charge."""

from __future__ import annotations

import os
from typing import Any, MutableMapping


def booted(context: MutableMapping[str, Any] | None = None) -> bool:
    """An answer that `context` holds already stands."""
    known = {} if context is None else context
    return bool(known.setdefault("salt.utils.systemd.booted", os.path.isdir("/run/systemd/system")))
