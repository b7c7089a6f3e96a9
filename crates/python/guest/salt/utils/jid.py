"""Job ids."""

from __future__ import annotations

import datetime
import os
from typing import Any, Mapping


def gen_jid(opts: Mapping[str, Any] | None = None) -> str:
    jid = f"{datetime.datetime.now(datetime.timezone.utc):%Y%m%d%H%M%S%f}"
    return f"{jid}_{os.getpid()}" if opts and opts.get("unique_jid") else jid


def is_jid(jid: object) -> bool:
    return isinstance(jid, str) and len(jid.partition("_")[0]) == len(gen_jid()) and jid[:20].isdigit()
