"""What Brine may ask of the interpreter."""

from __future__ import annotations

import inspect
import io
import linecache
import re
from types import ModuleType
from typing import Any

from brine import loader, scope
from brine.channel import Message, channel
from brine.tables import Function
from salt.exceptions import SaltInvocationError, SaltRenderError

#: The state modules whose `mod_init` has returned true.
_initialised: set[str] = set()


def describe(request: Message) -> dict[str, Any] | None:
    loaded = loader.load(request["path"], request["kind"])
    if loaded is None:
        return None
    if loaded.declined is not None:
        return {"name": loaded.names[0], "declined": loaded.declined}
    outputters = vars(loaded.module).get("__outputter__", {})
    functions = [
        {"name": name, "doc": each.__doc__ or "", "parameters": _parameters(each), "outputter": outputters.get(name)}
        for name, each in loaded.functions.items()
    ]
    return {"names": loaded.names, "doc": loaded.module.__doc__ or "", "functions": functions}


def call(request: Message) -> dict[str, Any]:
    function = loader.function(request["path"], request["function"], request["kind"])
    if request["kind"] == "renderers":
        return {"value": _pipe_through(function, *request["args"], **request["kwargs"]), "retcode": 0}
    kwargs = request["kwargs"]
    # The job's own details, such as `__pub_jid`, go only to a function that can take them.
    kwargs = {name: kwargs[name] for name in kwargs if not name.startswith("__") or takes(function, name)}
    try:
        inspect.signature(function).bind(*request["args"], **kwargs)
    except TypeError as error:
        raise SaltInvocationError(f"invalid arguments: {error}") from None
    scope.context["retcode"] = 0
    value = function(*request["args"], **kwargs)
    retcode = scope.context.pop("retcode", 0)
    return {"value": value, "retcode": int(retcode or 0)}


def _pipe_through(renderer: Function, data: Any, saltenv: str, sls: str, **details: Any) -> Any:
    """Renderers hand each other text as a file."""
    details = {name: value for name, value in details.items() if takes(renderer, name)}
    result = renderer(io.StringIO(data) if isinstance(data, str) else data, saltenv, sls, **details)
    return result.getvalue() if isinstance(result, io.StringIO) else result


def state(request: Message) -> Any:
    path, low, kwargs = request["path"], request["low"] or {}, request["kwargs"]
    function = loader.function(path, request["function"], "states")
    loaded = loader.load(path, "states")
    if loaded and "mod_init" in loaded.functions and path not in _initialised and loaded.functions["mod_init"](low):
        _initialised.add(path)
    if request["function"] == "mod_watch":
        kwargs = {**kwargs, **{name: low[name] for name in ("sfun", "__reqs__") if name in low}}
    kwargs = {name: value for name, value in kwargs.items() if takes(function, name)}
    try:
        inspect.signature(function).bind(**kwargs)
    except TypeError as error:
        raise SaltInvocationError(f"invalid arguments: {error}") from None
    # A decorator may expect the name to come first, as Salt passes it.
    first = next(iter(inspect.signature(function).parameters), None)
    return function(kwargs.pop("name"), **kwargs) if first == "name" and "name" in kwargs else function(**kwargs)


def grains(request: Message) -> Any:
    function = loader.function(request["path"], request["function"], "grains")
    parameters = inspect.signature(function).parameters
    kwargs: dict[str, Any] = {"proxy": None} if "proxy" in parameters else {}
    if "grains" in parameters:
        kwargs["grains"] = {**scope.grains.value(), **request["known"]}
    return function(**kwargs)


def render(request: Message) -> Any:
    path, source = request["path"], request["source"]
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    code = compile(source, path, "exec", dont_inherit=True)
    module = ModuleType("template")
    given = {
        **loader.dunders("renderers"),
        "__file__": path,
        "__sls__": request["sls"] or "",
        "sls": request["sls"] or "",
    }
    given.update(salt=loader.functions, saltenv=request["env"], context={})
    # Plain dictionaries, as in Salt, but fetched only for a file that names them.
    for name, data in (("opts", scope.opts), ("grains", scope.grains), ("pillar", scope.pillar)):
        if re.search(rf"""(?<![\w'".]){name}\b""", source):
            given[name] = data.value()
    given.update(request["variables"])
    vars(module).update(given)
    exec(code, vars(module))
    # `import salt.utils.files` must not lose `salt["cmd.run"]`, nor the other way round.
    if isinstance(vars(module)["salt"], ModuleType):
        del given["salt"]
    vars(module).update({name: value for name, value in given.items() if name not in request["variables"]})
    if not callable(run := vars(module).get("run")):
        raise SaltRenderError(f"{path}: a Python template must define `run()`")
    return run()


def state_dunders(request: Message) -> dict[str, Any]:
    is_state = request["do"] == "state"
    return {
        "__env__": request["env"],
        "__low__": request["low"] or {},
        "__lowstate__": _Lowstate() if is_state else [],
        "__user__": scope.settings.get("user"),
    }


class _Lowstate:
    """Fetched when first used, since it is as long as the run."""

    _chunks: list[Message] | None = None

    def _fetched(self) -> list[Message]:
        if self._chunks is None:
            self._chunks = channel.ask("lowstate") or []
        return self._chunks

    def __getitem__(self, index: int) -> Message:
        return self._fetched()[index]

    def __len__(self) -> int:
        return len(self._fetched())


def takes(function: Function, name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def _parameters(function: Function) -> list[dict[str, Any]]:
    described = []
    for each in inspect.signature(function).parameters.values():
        entry: dict[str, Any] = {"name": each.name, "role": each.kind.name}
        if each.default is not each.empty:
            # The text of another object may hold its address, and so differ from one run to the next.
            is_plain = isinstance(each.default, (bool, int, float, str))
            entry["default"] = each.default if is_plain else None
        described.append(entry)
    return described
