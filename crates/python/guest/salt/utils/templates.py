"""Jinja, rendered by Brine."""

from __future__ import annotations

import re
from typing import Any, Mapping

from brine import unheeded
from brine.tables import built_in

#: Brine gives every template its own.
_SUPPLIED = ("salt", "opts")
_LOADS_FILES = re.compile(r"\{%[-+]?\s*(extends|from|import|include)")


def render_jinja_tmpl(tmplstr: str, context: Mapping[str, Any], tmplpath: str | None = None) -> str:
    unheeded.warn_of_settings("render_jinja_tmpl", context.get("opts"))
    # Without an environment, Salt looks for other templates beside `tmplpath`, which has no other use.
    if tmplpath and not context.get("saltenv") and _LOADS_FILES.search(tmplstr):
        unheeded.warn("`render_jinja_tmpl` imports from the `base` environment, and not from beside `tmplpath`")
    variables = {name: value for name, value in context.items() if name not in _SUPPLIED}
    render = built_in("functions", "file.apply_template_on_contents")
    return str(render(tmplstr, "jinja", variables, None, context.get("saltenv") or "base"))
