"""HTTP, through Brine's `http.query`."""

from typing import Any

from brine.tables import built_in


def query(url: str, method: str = "GET", opts: object = None, **kwargs: Any) -> Any:
    """The settings are always those of the running job."""
    return built_in("functions", "http.query")(url, method=method, **kwargs)
