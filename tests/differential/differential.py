#!/usr/bin/env python3
"""Gives Salt and Brine the same generated templates and requisite graphs, and prints where they differ."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Protocol

import minion
from graphs import Graph
from minion import Answer, Call
from templates import Template

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", minion.HERE.parents[1] / "target"))


class Sample(Protocol):
    def prepare(self, files: Path) -> Call:
        """Writes what it needs into the state tree."""

    def essence(self, answer: Answer) -> object:
        """The part of an answer that must agree. It is None for a refusal, whose words are each program's own."""

    def excuse(self, salt: Answer, brine: Answer) -> str | None:
        """The row of docs/compatibility.md that explains a difference, if there is one."""


def compare(samples: Sequence[Sample], salt: Path, brine: Path) -> Counter[str]:
    with tempfile.TemporaryDirectory() as name:
        scratch, files = Path(name), Path(name, "files")
        files.mkdir()
        calls = [sample.prepare(files) for sample in samples]
        (scratch / "salt-call").symlink_to(brine.absolute())
        ours = minion.answers(scratch / "salt-call", scratch / "brine", files, calls)
        theirs = minion.answers(salt / "salt-call", scratch / "salt", files, calls)
    return Counter(judge(*each) for each in zip(samples, theirs, ours, strict=True))


def judge(sample: Sample, salt: Answer, brine: Answer) -> str:
    expected, found = sample.essence(salt), sample.essence(brine)
    if expected == found:
        return "both refuse" if expected is None else "agree"
    if excuse := sample.excuse(salt, brine):
        return f"are excused: {excuse}"
    print(sample)
    for name, essence, answer in [("Salt", expected, salt), ("Brine", found, brine)]:
        print(f"    {name}:", f"refuses: {answer.complaint()}" if essence is None else repr(essence))
    return "differ"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brine", type=Path, default=TARGET / "debug/brine", help="the binary to test")
    parser.add_argument("--salt", type=Path, default=TARGET / "tools/salt/bin", help="a folder of Salt's commands")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--templates", type=int, default=2000, metavar="COUNT")
    parser.add_argument("--graphs", type=int, default=60, metavar="COUNT")
    options = parser.parse_args()
    samples: list[Sample] = [Template.generate(Random(f"{options.seed} {n}")) for n in range(options.templates)]
    samples += [Graph.generate(Random(f"{options.seed} {n}")) for n in range(options.graphs)]
    counts = compare(samples, options.salt, options.brine)
    for verdict, count in counts.most_common():
        print(count, verdict)
    # Mostly refusals would mean that the setup is broken, and that nothing was compared.
    return 1 if counts["differ"] or counts["agree"] <= counts["both refuse"] else 0


if __name__ == "__main__":
    sys.exit(main())
