"""Rendering through a pipe of renderers."""

from __future__ import annotations

from typing import Any

from brine import unheeded
from brine.tables import built_in
from salt.loader import RENDERERS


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
    lists = {"renderer_blacklist": blacklist, "renderer_whitelist": whitelist}
    unheeded.warn_of_settings("compile_template", {name: names for name, names in lists.items() if names})
    unheeded.warn_of_arguments("compile_template", renderers=renderers is not RENDERERS and renderers)
    source = {"string": input_data} if template == ":string:" else {"path": template}
    render = built_in("functions", "slsutil.renderer")
    return render(default_renderer=default, saltenv=saltenv, sls=sls, **source, **variables)
