"""The interpreter's `-c` program: takes over the socket, and makes the embedded sources importable."""

import sys

# `-c` puts the current folder first, where anyone's file could stand in for a standard module.
sys.path[:] = [folder for folder in sys.path if folder]
if sys.hexversion < 0x03080000:
    sys.exit("Brine needs Python 3.8 or later; name one in the setting `python_interpreter`")

import json
import os
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Dict, Optional


class EmbeddedSources:
    """Comes first among the finders, so that an installed Salt is never imported."""

    def __init__(self, sources: Dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[ModuleSpec]:
        stem = name.replace(".", "/")
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            if file in self.sources:
                return ModuleSpec(name, self, origin=file, is_package=file != f"{stem}.py")  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = str(module.__spec__ and module.__spec__.origin)
        exec(compile(self.sources[file], f"<brine>/{file}", "exec"), vars(module))


def main() -> None:
    # The socket moves away from standard input, which users' code and its children may read.
    socket = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    with open(socket, "rb") as reader, open(os.dup(socket), "wb", buffering=0) as writer:
        greeting = reader.readline()
        sys.meta_path.insert(0, EmbeddedSources(json.loads(greeting)["sources"]))
        from brine.serve import serve

        serve(greeting, reader, writer)


main()
