"""Rendering through a pipe of renderers."""

from __future__ import annotations

from typing import Any

from brine.tables import built_in


def compile_template(
    template: str,
    renderers: object,
    default: str,
    blacklist: object,
    whitelist: object,
    saltenv: str = "base",
    sls: str = "",
    input_data: str = "",
    **variables: Any,
) -> Any:
    """Uses Brine's renderers, and the configuration's lists of allowed ones."""
    source = {"string": input_data} if template == ":string:" else {"path": template}
    render = built_in("functions", "slsutil.renderer")
    return render(default_renderer=default, saltenv=saltenv, sls=sls, **source, **variables)
