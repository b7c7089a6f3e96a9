"""Jinja, rendered by Brine."""

from __future__ import annotations

from typing import Any, Mapping

from brine.tables import built_in

#: Brine gives every template its own.
_SUPPLIED = ("salt", "opts")


def render_jinja_tmpl(tmplstr: str, context: Mapping[str, Any], tmplpath: str | None = None) -> str:
    variables = {name: value for name, value in context.items() if name not in _SUPPLIED}
    render = built_in("functions", "file.apply_template_on_contents")
    return str(render(tmplstr, "jinja", variables, None, context.get("saltenv") or "base"))
