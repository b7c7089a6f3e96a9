"""Job ids."""

from __future__ import annotations

import datetime


def gen_jid(opts: object = None) -> str:
    return f"{datetime.datetime.now(datetime.timezone.utc):%Y%m%d%H%M%S%f}"


def is_jid(jid: object) -> bool:
    return isinstance(jid, str) and len(jid.partition("_")[0]) == len(gen_jid()) and jid[:20].isdigit()
