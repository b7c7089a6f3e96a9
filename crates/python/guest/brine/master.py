"""What the clients for runners and for wheel functions share."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from brine import scope, unheeded
from brine.channel import channel
from salt.exceptions import SaltInvocationError

Named = Mapping[str, Any]

#: Elsewhere nobody watches, and what is printed would land in a daemon's log with any secrets that it holds.
_WATCHED = ("salt-call", "salt-run")


class MasterClient:
    def __init__(self, opts: Named | None = None) -> None:
        unheeded.warn_of_settings(type(self).__name__, opts, honoured=("quiet", "output"))
        self.opts = opts or {}

    def cmd(
        self,
        fun: str,
        arg: Sequence[Any] | None = None,
        pub_data: Named | None = None,
        kwarg: Named | None = None,
        print_event: bool = True,
        full_return: bool = False,
    ) -> Any:
        """The words in `arg` are read as on a command line. `pub_data` may name the `user` who asks."""
        if not isinstance(arg or (), (list, tuple)):
            raise SaltInvocationError("`arg` must be a list or a tuple")
        for name, value in (("pub_data", pub_data), ("kwarg", kwarg)):
            if not isinstance(value or {}, Mapping):
                raise SaltInvocationError(f"`{name}` must be a dictionary")
        args, kwargs = _typed(arg or ())
        details = {f"__pub_{name}": value for name, value in (pub_data or {}).items()}
        answer = self._call(fun, args, {**kwargs, **(kwarg or {})}, details, full_return)
        if print_event and not self.opts.get("quiet") and scope.settings.get("__cli") in _WATCHED:
            self._print(answer["return"] if full_return else answer)
        return answer

    def _call(self, fun: str, args: list[Any], kwargs: Named, details: Named, full_return: bool) -> Any:
        raise NotImplementedError

    def _print(self, result: Any) -> None:
        outputter = self.opts.get("output")
        if isinstance(result, Mapping) and set(result) == {"data", "outputter"}:
            result, outputter = result["data"], result["outputter"]
        if text := channel.ask("format", name=outputter or "nested", data=result):
            print(text, flush=True)


def _typed(words: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    """Only text goes to Brine, so that any other object reaches a user's own runner as it is."""
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for word in words:
        positional, named = channel.ask("type_words", args=[word]) if isinstance(word, str) else ([word], {})
        args.extend(positional)
        kwargs.update(named)
    return args, kwargs
