"""An execution module that Salt and Brine both load, to make many calls in one process."""

import importlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

__salt__: dict[str, Callable[..., Any]] = {}
"""Filled in by whichever loads the module."""


def run(calls: str, answers: str) -> bool:
    """Makes the calls in one file and writes a line for each to the other, at once, so that a crash shows its place."""
    hurry_salt()
    with open(answers, "w", buffering=1) as out:
        for function, arguments in json.loads(Path(calls).read_text()):
            try:
                answer = {"value": __salt__[function](**arguments)}
            except Exception as error:
                answer = {"error": str(error)[:300]}
            print(json.dumps(answer, default=repr), file=out)
    return True


def hurry_salt() -> None:
    """Salt spends nine tenths of a small run on listing its module folders, and on compiling the empty pillar."""
    if lazy := sys.modules.get("salt.loader.lazy"):
        list_folders, listed = lazy.LazyLoader._refresh_file_mapping, dict[object, Any]()

        def list_once(loader: Any) -> None:
            key = (loader.tag, *loader.module_dirs)
            if key not in listed:
                list_folders(loader)
                listed[key] = loader.file_mapping
            loader.file_mapping = dict(listed[key])

        lazy.LazyLoader._refresh_file_mapping = list_once
        importlib.import_module("salt.state").State._gather_pillar = lambda _: {}
