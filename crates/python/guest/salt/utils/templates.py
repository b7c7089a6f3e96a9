"""Jinja, rendered by Brine."""

from __future__ import annotations

import re
from typing import Any, Mapping

from brine import refusals
from brine.tables import built_in
from salt.exceptions import SaltInvocationError

#: Brine gives every template its own.
_SUPPLIED = ("salt", "opts")
_LOADS_FILES = re.compile(r"\{%[-+]?\s*(extends|from|import|include)")


def render_jinja_tmpl(tmplstr: str, context: Mapping[str, Any], tmplpath: str | None = None) -> str:
    refusals.require_own_settings("render_jinja_tmpl", context.get("opts"))
    # Without an environment, Salt looks for other templates beside `tmplpath`, which has no other use.
    if tmplpath and not context.get("saltenv") and _LOADS_FILES.search(tmplstr):
        raise SaltInvocationError("`render_jinja_tmpl` cannot import from beside `tmplpath`; give it a `saltenv`")
    variables = {name: value for name, value in context.items() if name not in _SUPPLIED}
    render = built_in("functions", "file.apply_template_on_contents")
    return str(render(tmplstr, "jinja", variables, None, context.get("saltenv") or "base"))
