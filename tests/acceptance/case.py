"""The case file: a header, files to lay down, a script, and the output that it must give."""

import re
from dataclasses import dataclass
from pathlib import Path

SECTION = re.compile(r"^-- (\S+) --\n", re.MULTILINE)


@dataclass
class Case:
    path: Path
    header: str
    sections: dict[str, str]

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.stem}"

    @property
    def files(self) -> dict[Path, str]:
        return {Path(name): text for name, text in self.sections.items() if name.startswith("/")}

    @property
    def needs(self) -> list[str]:
        return self.setting("needs").replace(",", " ").split()

    @property
    def holds_for_salt(self) -> bool:
        return not self.setting("differs") and "salt" not in self.needs

    def setting(self, name: str) -> str:
        prefix = f"{name}:"
        lines = [line for line in self.header.splitlines() if line.startswith(prefix)]
        return " ".join(line.removeprefix(prefix).strip() for line in lines)

    def record(self, output: str) -> None:
        sections = self.sections | {"expected": output}
        text = self.header + "".join(f"-- {name} --\n{body}" for name, body in sections.items())
        self.path.write_text(text, encoding="utf-8")


def read(path: Path) -> Case:
    header, *parts = SECTION.split(path.read_text(encoding="utf-8"))
    return Case(path.resolve(), header, dict(zip(parts[::2], parts[1::2], strict=True)))


def find(paths: list[Path]) -> list[Case]:
    return [read(file) for path in paths for file in (sorted(path.rglob("*.case")) if path.is_dir() else [path])]
