"""Trees of `test` states, tied together by requisites."""

import json
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from random import Random
from typing import Any

from minion import Answer, Call

FUNCTIONS = 3 * ["succeed_with_changes", "succeed_without_changes"] + ["fail_with_changes", "fail_without_changes"]
PLAIN = ["require", "watch", "onchanges", "onfail", "prereq", "listen", "use"]
REQUISITES = [
    *PLAIN,
    *PLAIN[:5],
    *(f"{requisite}_in" for requisite in PLAIN),
    *(f"{requisite}_any" for requisite in PLAIN[:4]),
    "onfail_all",
]
ORDERS = [1, 2, 2, 50, 10_001, -1, -5, 0, "first", "last"]
FILES = ["init", "left", "right"]
PACKAGE = "PACKAGE"
"""Stands for the tree's folder, which is named when it is written."""


@dataclass
class State:
    id: str
    file: str
    function: str
    arguments: dict[str, Any]


@dataclass
class Graph:
    files: dict[str, dict[str, Any]]
    is_dry_run: bool
    label: str

    @classmethod
    def generate(cls, random: Random) -> "Graph":
        names = FILES[: random.choice([1, 1, 2, 3])]
        ids = random.sample(["a1", "a2", "b1", "b2", "c1", "c2", "d1", "d2"], random.randint(2, 7))
        # The states are in an order that most requisites respect, so that few graphs have a cycle.
        homes = sorted(random.choices(names, k=len(ids)), reverse=True)
        states = [lone_state(random, *pair) for pair in zip(ids, homes, strict=True)]
        files: dict[str, dict[str, Any]] = {name: {} for name in names}
        for position, name in enumerate(names[1:], 1):
            files[random.choice(names[:position])].setdefault("include", []).append(sls(name))
        for _ in range(random.randint(1, len(states) + 1)):
            state, keyword, targets = requisite(random, states)
            if state.file != "init" and random.random() < 0.2:
                files["init"].setdefault("extend", {})[state.id] = {"test": [{keyword: targets}]}
            else:
                state.arguments[keyword] = targets
        for state in random.sample(states, len(states)):
            arguments = [{key: value} for key, value in state.arguments.items()]
            files[state.file][state.id] = {f"test.{state.function}": arguments}
        return cls(files, is_dry_run=random.random() < 0.25, label=f"g{random.getrandbits(48):x}")

    def __str__(self) -> str:
        lines = [
            f"  {name}.sls  {key}: {json.dumps(body)}"
            for name, file in self.files.items()
            for key, body in file.items()
        ]
        return "\n".join([f"test={self.is_dry_run}", *lines])

    def prepare(self, files: Path) -> Call:
        (files / self.label).mkdir()
        for name, content in self.files.items():
            (files / self.label / f"{name}.sls").write_text(json.dumps(content, indent=1).replace(PACKAGE, self.label))
        return "state.sls", {"mods": self.label, "test": self.is_dry_run}

    def essence(self, answer: Answer) -> list[tuple[str, bool | None, object]] | None:
        if not isinstance(answer.value, dict):
            return None
        ran = sorted(answer.value.items(), key=lambda entry: entry[1]["__run_num__"])
        return [(key, result["result"], result["changes"]) for key, result in ran]

    def excuse(self, salt: Answer, brine: Answer) -> str | None:
        expected, found = self.essence(salt), self.essence(brine)
        if found and "Recursive requisites" in salt.complaint() and '{"sls"' in str(self):
            return "a requisite on an SLS that includes the state itself"
        if found and expected and "prereq" in str(self):
            # What follows may depend on that result.
            theirs, ours = next(pair for pair in zip_longest(expected, found) if pair[0] != pair[1])
            if ours and ours[1] is False and theirs == (ours[0], None, {}):
                return "the result of a state whose `prereq` state failed"
        return None


def sls(file: str) -> str:
    return PACKAGE if file == "init" else f"{PACKAGE}.{file}"


def lone_state(random: Random, id: str, file: str) -> State:
    chances = [
        (0.15, "order", random.choice(ORDERS)),
        (0.05, "failhard", True),
        (0.2, *random.choice([("name", f"{id}-name"), ("names", [f"{id}-z", f"{id}-name"])])),
    ]
    arguments = {key: value for chance, key, value in chances if random.random() < chance}
    return State(id, file, random.choice(FUNCTIONS), arguments)


def requisite(random: Random, states: list[State]) -> tuple[State, str, list[object]]:
    keyword = random.choice(REQUISITES)
    points_forward = keyword.endswith("_in") != keyword.startswith("prereq")
    line = states[::-1] if points_forward != (random.random() < 0.03) else states
    position = random.randrange(1, len(line))
    others = random.sample(line[:position], min(position, random.choice([1, 1, 2, 3])))
    return line[position], keyword, [target(random, keyword, line[position], other) for other in others]


def target(random: Random, keyword: str, state: State, other: State) -> object:
    # Salt refuses or loses these forms with some requisites, where Brine takes them.
    takes_bare, takes_id = keyword != "listen_in", not keyword.endswith("_in") and keyword != "listen"
    name = f"{other.id}-name" if other.arguments.keys() & {"name", "names"} else other.id
    forms: list[tuple[float, object]] = [
        (10, {"test": other.id}),
        (2 * takes_bare, other.id),
        (1 * takes_id, {"id": other.id}),
        (2, {"test": name}),
        (0.5 * takes_bare, name),
        (0.7, {"test": f"{other.id}*"}),
        (0.3, {"test": f"{other.id[0]}?"}),
        (3 * (other.file != state.file), {"sls": sls(other.file)}),
        (0.1, {"test": "missing"}),
    ]
    return random.choices([form for _, form in forms], [weight for weight, _ in forms])[0]
