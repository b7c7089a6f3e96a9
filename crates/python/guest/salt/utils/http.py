"""HTTP, through Brine's `http.query`."""

from __future__ import annotations

from typing import Any, Mapping

from brine import unheeded
from brine.tables import built_in


def query(url: str, method: str = "GET", opts: Mapping[str, Any] | None = None, **kwargs: Any) -> Any:
    unheeded.warn_of_settings("http.query", opts)
    return built_in("functions", "http.query")(url, method=method, **kwargs)
