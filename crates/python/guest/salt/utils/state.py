"""States' returns."""

from __future__ import annotations

from typing import Any, Mapping


def merge_subreturn(original_return: dict[str, Any], sub_return: Mapping[str, Any], subkey: str | None = None) -> Any:
    """Adds the return of a state that was called to that of its caller. Only a failure changes the result."""
    if sub_return["result"] is False:
        original_return["result"] = False
    more = sub_return["comment"] if isinstance(sub_return["comment"], list) else [sub_return["comment"]]
    own = original_return["comment"]
    original_return["comment"] = own + more if isinstance(own, list) else "\n".join([own, *more] if own else more)
    if sub_return["changes"]:
        original_return.setdefault("changes", {})[subkey or sub_return["name"]] = sub_return["changes"]
    return original_return


def check_result(running: object) -> bool:
    """Whether no state of a run failed. It may be nested under minions' ids."""
    if not isinstance(running, Mapping) or not running:
        return False
    return all(
        each["result"] is not False if isinstance(each, Mapping) and "result" in each else check_result(each)
        for each in running.values()
    )
