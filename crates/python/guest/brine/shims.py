"""Makes up `salt.modules.*` and `salt.states.*` from the built-in functions, and imports submodules on use."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from brine import loader
from brine.channel import channel
from brine.tables import Function, built_in

_TABLES = {"salt.modules": "functions", "salt.states": "states"}
#: Salt's files whose module goes by another name.
_RENAMED = {
    "aptpkg": "pkg",
    "cmdmod": "cmd",
    "groupadd": "group",
    "linux_shadow": "shadow",
    "linux_sysctl": "sysctl",
    "localemod": "locale",
    "logmod": "log",
    "pip_state": "pip",
    "sysmod": "sys",
    "systemd_service": "service",
    "useradd": "user",
    "yumpkg": "pkg",
    "zypperpkg": "pkg",
}
#: Private functions that grains modules call by custom.
_QUIET = {"cmd._run_quiet": "cmd.run", "cmd._run_all_quiet": "cmd.run_all", "cmd._retcode_quiet": "cmd.retcode"}


def install() -> None:
    import salt

    salt.__class__ = _SaltPackage
    sys.meta_path.insert(1, _Finder())


def submodule(package: str, name: str) -> ModuleType:
    """For a package's `__getattr__`: code relies on Salt having imported most of itself."""
    try:
        if not name.startswith("__"):
            return importlib.import_module(f"{package}.{name}")
    except ModuleNotFoundError as error:
        if error.name != f"{package}.{name}":
            raise
    raise AttributeError(f"Brine's `salt` package has no `{package}.{name}`")


class _SaltPackage(ModuleType):
    """In a template, the name `salt` is both this package and the table of functions."""

    def __getitem__(self, name: str) -> Function:
        return loader.functions[name]

    def __getattr__(self, name: str) -> ModuleType:
        return submodule("salt", name)


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_package = name in _TABLES or f"{loader.PACKAGE}.".startswith(f"{name}.")
        is_package = is_package or name.rpartition(".")[0] == loader.PACKAGE
        if is_package or name.rpartition(".")[0] in _TABLES:
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        package, _, file = module.__name__.rpartition(".")
        if package in _TABLES:
            vars(module)["__getattr__"] = lambda name: _function(_TABLES[package], _RENAMED.get(file, file), name)
        elif module.__name__ in _TABLES:
            vars(module)["__getattr__"] = lambda name: submodule(module.__name__, name)


def _function(table: str, module: str, name: str) -> Function:
    dotted = f"{module}.{name.rstrip('_')}"
    if dotted in _QUIET:
        run = built_in(table, _QUIET[dotted])

        def quietly(*args: Any, **kwargs: Any) -> Any:
            return run(*args, **{"output_loglevel": "quiet", "ignore_retcode": True, **kwargs})

        return quietly
    if name.startswith("_") or not channel.ask("find", table=table, name=dotted, built_in=True):
        raise AttributeError(f"Brine has no built-in `{module}.{name}`")
    return built_in(table, dotted)
