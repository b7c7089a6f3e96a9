"""Importing users' files as Salt's loader does."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import inspect
import os
import site
import sys
from types import ModuleType
from typing import Any, Callable, Iterator, NamedTuple

from brine import scope
from brine.tables import Function, Runners, Table
from salt.exceptions import CommandExecutionError

PACKAGE = "salt.loaded.ext"


class Loaded(NamedTuple):
    module: ModuleType
    names: list[str]
    functions: dict[str, Function]
    #: Why `__virtual__` said no.
    declined: str | None = None


#: By path. A file that is being imported has `None`.
_loaded: dict[str, Loaded | None] = {}
#: The folders of users' files, from which they import each other.
folders: set[str] = set()


def function(path: str, name: str, kind: str) -> Function:
    loaded = load(path, kind)
    bare = name.rpartition(".")[2]
    if loaded is None or bare not in loaded.functions:
        raise CommandExecutionError(f"{path} no longer provides `{name}`")
    return loaded.functions[bare]


functions, states, utils = (Table(table, function) for table in ("functions", "states", "utils"))
runners = Runners("runners", function)


def dunders(kind: str) -> dict[str, Any]:
    return {
        "__salt__": runners if kind == "runners" else functions,
        "__states__": states,
        "__runner__": runners,
        "__utils__": utils,
        "__opts__": scope.opts,
        "__grains__": scope.grains,
        "__pillar__": scope.pillar,
        "__context__": scope.context,
        "__proxy__": {},
        **_of_state,
    }


_of_state: dict[str, Any] = {}


@contextlib.contextmanager
def state_dunders(values: dict[str, Any]) -> Iterator[None]:
    """Gives every module `__env__`, `__low__` and their like while a request lasts."""
    outer = dict(_of_state)
    try:
        _publish(values)
        yield
    finally:
        _publish(outer)


def _publish(values: dict[str, Any]) -> None:
    _of_state.update(values)
    for loaded in list(_loaded.values()):
        if loaded:
            vars(loaded.module).update(values)


def load(path: str, kind: str) -> Loaded | None:
    """`None` means that the import is under way."""
    if path not in _loaded:
        _loaded[path] = None
        try:
            _loaded[path] = _import(path, kind)
        except BaseException:
            _loaded.pop(path, None)
            raise
    return _loaded[path]


def forget() -> None:
    """Drops users' modules, and notices libraries that were installed meanwhile."""
    _loaded.clear()
    prefixes = tuple(folder + os.sep for folder in folders)
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(prefixes):
            del sys.modules[name]
    for folder in filter(os.path.isdir, site.getsitepackages()):
        site.addsitedir(folder)
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()


def _import(path: str, kind: str) -> Loaded:
    folder, file = os.path.split(path)
    is_package = os.path.isdir(path)
    stem = file if is_package else file[: -len(".py")]
    name = f"{PACKAGE}.{os.path.basename(folder)}.{stem}"
    spec = importlib.util.spec_from_file_location(name, os.path.join(path, "__init__.py") if is_package else path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} cannot be imported")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(dunders(kind))
    folders.add(folder)
    # Last, so that a module called `yaml` still imports the library of that name.
    sys.path.append(folder)
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(folder)
    _restore_dunders(module, kind)
    if inspect.isfunction(initialise := vars(module).get("__init__")):
        initialise(scope.opts)
    virtual_name, declined = _virtual_name(module, stem)
    if declined is not None:
        return Loaded(module, [virtual_name], {}, declined)
    return Loaded(module, [virtual_name, *vars(module).get("__virtual_aliases__", ())], _public_functions(module))


def _restore_dunders(module: ModuleType, kind: str) -> None:
    """A file may assign them for its linter's sake. Its own `__opts__` are defaults for settings."""
    defaults = vars(module).get("__opts__")
    if isinstance(defaults, dict):
        for key, value in defaults.items():
            scope.settings.setdefault(key, value)
            scope.opts.setdefault(key, value)
    own_functions = vars(module).get("__salt__")
    vars(module).update(dunders(kind))
    # Grains modules make a `__salt__` of their own, since Salt gives them none.
    if isinstance(own_functions, dict) and own_functions and kind == "grains":
        vars(module)["__salt__"] = own_functions


def _virtual_name(module: ModuleType, stem: str) -> tuple[str, str | None]:
    virtual: Callable[[], Any] | None = vars(module).get("__virtual__")
    if virtual is None:
        return stem, None
    verdict, reason = virtual(), None
    if isinstance(verdict, tuple):
        verdict, reason = (*verdict, None)[:2]
    name = str(vars(module).get("__virtualname__", verdict if verdict and isinstance(verdict, str) else stem))
    return name, None if verdict else str(reason or f"its __virtual__ returned {verdict!r}")


def _public_functions(module: ModuleType) -> dict[str, Function]:
    own = vars(module)
    found: dict[str, Function] = {}
    for name in own.get("__load__", own.get("__all__", sorted(own))):
        value = own.get(name)
        if not name.startswith("_") and _is_defined_by_user(value):
            found.setdefault(own.get("__func_alias__", {}).get(name, name), own[name])
    return found


def _is_defined_by_user(value: object) -> bool:
    """What a file merely imports is not one of its functions."""
    if isinstance(value, functools.partial):
        return True
    return inspect.isfunction(value) and str(value.__module__).startswith(PACKAGE)
