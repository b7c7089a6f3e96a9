"""Jinja templates, generated from grammar.txt."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from random import Random

from minion import Answer, Call

HOLE = re.compile(r"(?<!\(\?P)<(?!b>)([a-z_]+)>")
VALUES = {"str", "int", "float", "number", "bool", "list", "ints", "strs", "dict", "word", "bytes"}
"""Holes that now and then get a value of another type."""
HEADERS = ["", "", "", '#jinja2: {"trim_blocks": true, "lstrip_blocks": true}\n']
PART = "{% set z = x|default('no x') %}{% macro show(v) %}{{ v }}{{ y|default('no y') }}{% endmacro %}{{ z }}\n"
STUMBLES = [
    ("json", "not JSON serializable|'<' not supported between"),
    ("groupby", "_GroupTuple"),
    ("load_yaml", "a string or stream input is required|codec can't decode"),
    ("symmetric_difference", "can only concatenate"),
    ("flatten", "Reference cycle"),
    ("ipwrap", "does not appear to be"),
    ("to_snake_case", "index out of range"),
    ("human_to_bytes", "has no attribute 'group'"),
    (r"\|attr", "attribute name must be string"),
    ("<<: ", "while constructing a mapping"),
    ("avg", "float"),
    ("sort|splitlines", "cannot be interpreted as an integer"),
]
"""What a template uses, and what Salt then raises where Brine gives the obvious result."""
DEPARTURES = [
    ("", r"(?i)at[ _]?0x[0-9a-f]{8}", "printing an iterator or a method"),
    ("", r"NULL|Markup\(", "the result of `json`, `yaml` or `safe` in another filter"),
    (r"\|yaml ~ ''", "None", "the result of `json`, `yaml` or `safe` in another filter"),
    ("regex_replace", "&#|&amp;", "the result of `json`, `yaml` or `safe` in another filter"),
    (r"regex_search.*\)[*+{]", "''", "a repeated group that can match nothing"),
    ("unique|union|intersect|difference", r"^\{[^:]*'[^:]*\}$", "the order of a set"),
]
"""What a template uses, what Salt then prints, and why Brine prints something else."""


@dataclass
class Template:
    source: str

    @classmethod
    def generate(cls, random: Random) -> "Template":
        text = expand(random, "template", random.randint(2, 4)).translate(str.maketrans("⏎␣␉", "\n \t"))
        return cls(random.choice(HEADERS) + text)

    def __str__(self) -> str:
        return repr(self.source) if "\n" in self.source else self.source

    def prepare(self, files: Path) -> Call:
        if not (files / "part.jinja").exists():
            (files / "part.jinja").write_text(PART)
        arguments = {"contents": self.source, "template": "jinja", "context": {}, "defaults": {}, "saltenv": "base"}
        return "file.apply_template_on_contents", arguments

    def essence(self, answer: Answer) -> object:
        # Salt returns some of its errors in place of the text.
        is_text = isinstance(answer.value, str) and not answer.value.startswith("Traceback (most recent call last)")
        return answer.value if is_text else None

    def excuse(self, salt: Answer, brine: Answer) -> str | None:
        for used, printed, reason in DEPARTURES:
            if re.search(used, self.source) and re.search(printed, str(salt.value or "")):
                return reason
        for used, raised in STUMBLES if brine.error is None else []:
            if re.search(used, self.source) and re.search(raised, salt.complaint()):
                return "a filter that Salt cannot apply to some values"
        return None


@functools.cache
def grammar() -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    choices: list[str] = []
    for line in Path(__file__).with_name("grammar.txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[([a-z_]+)\]", line):
            choices = kinds.setdefault(heading[1], [])
        elif line.startswith("= "):
            choices += line.split()[1:]
        elif line and not line.startswith("# "):
            choices.append(line)
    return kinds


def expand(random: Random, kind: str, depth: int) -> str:
    if kind in VALUES and random.random() < 0.06:
        kind = "any"
    choices = grammar()[kind]
    leaves = [choice for choice in choices if not HOLE.search(choice)]
    branches = [choice for choice in choices if HOLE.search(choice)]
    if depth <= 0:
        choice = random.choice(leaves or [choice for choice in choices if HOLE.fullmatch(choice)] or choices)
    else:
        choice = random.choice(branches if branches and random.random() < 0.8 else choices)
    # A mere change of kind costs no depth.
    cost = 0 if HOLE.fullmatch(choice) else 1
    return HOLE.sub(lambda hole: expand(random, hole[1], depth - cost), choice)
