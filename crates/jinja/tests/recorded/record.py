"""Records what Jinja2 gives for each template in the .txt files here. Run it with Salt's Python.

A line is a template, in which ⏎, ␍ and ␉ stand for newline, return and tab. The line after it is
`  = ` and the output in JSON, or `null` for an error. `@ JSON` sets the environment's options for
the rest of the file, `+ NAME TEXT` makes a template loadable, and `# ` starts a heading.
"""

import json
import pathlib

import jinja2.sandbox


def expand(line):
    return line.replace("⏎", "\n").replace("␍", "\r").replace("␉", "\t")


def render(source, options, files):
    options = dict(options)
    undefined = jinja2.Undefined if options.pop("lenient", False) else jinja2.StrictUndefined
    environment = jinja2.sandbox.SandboxedEnvironment(
        loader=jinja2.DictLoader(files),
        undefined=undefined,
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        **options,
    )
    environment.globals["data"] = json.loads((here / "data.json").read_text())
    try:
        return environment.from_string(source).render()
    except Exception:
        return None


here = pathlib.Path(__file__).parent
for path in here.glob("*.txt"):
    lines, options, files = [], {}, {}
    for line in path.read_text().rstrip("\n").split("\n"):
        if line.startswith("  = "):
            continue
        lines.append(line)
        if line.startswith("@ "):
            options = json.loads(line[2:])
        elif line.startswith("+ "):
            _, name, text = line.split(" ", 2)
            files[name] = expand(text)
        elif line and not line.startswith("# "):
            lines.append("  = " + json.dumps(render(expand(line), options, files), ensure_ascii=False))
    path.write_text("\n".join(lines) + "\n")
