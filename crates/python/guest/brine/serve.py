"""Setting the interpreter up, and turning each request into a reply."""

from __future__ import annotations

import faulthandler
import logging
import signal
import sys
from typing import IO, Any

from brine import codec, failures, loader, requests, scope, shims
from brine.channel import Message, channel
from salt.utils.files import set_umask

#: How long threads that user code left running may keep the interpreter alive.
GRACE_SECONDS = 2
TRACE, GARBAGE = 5, 1

_generations: list[int] = []


def serve(greeting_line: bytes, reader: IO[bytes], writer: IO[bytes]) -> None:
    greeting = codec.decode(greeting_line)
    scope.settings.update(greeting["opts"])
    loader.folders.update(greeting["utils"])
    sys.path.extend(greeting["utils"])
    shims.install()
    _set_up_logging(greeting["log_level"])
    faulthandler.enable()
    signal.signal(signal.SIGUSR1, signal.SIG_DFL)
    faulthandler.register(signal.SIGUSR1, chain=True)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    channel.serve(reader, writer, _reply)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(GRACE_SECONDS)


def _reply(request: Message) -> bytes:
    try:
        if _generations and _generations != [request["generation"]]:
            loader.forget()
        _generations[:] = [request["generation"]]
        with set_umask(request["umask"]), loader.state_dunders(requests.state_dunders(request)):
            return codec.encode({"value": getattr(requests, request["do"])(request)})
    # Even `sys.exit` ends only the call.
    except BaseException as error:
        return codec.encode({"error": failures.describe(error, request["path"], request.get("secret", False))})


class _ToBrine(logging.Handler):
    def handle(self, record: logging.LogRecord) -> bool:
        """Takes no lock of its own, since the channel has one."""
        try:
            text = self.format(record)
        except Exception:
            self.handleError(record)
            return False
        if not channel.tell(log=text.encode(errors="replace").decode(), level=record.levelno):
            print(text, file=sys.stderr)
        return True


class _SaltLogger(logging.Logger):
    """Has the levels and the argument that Salt adds."""

    def trace(self, message: object, *args: object, **kwargs: Any) -> None:
        self.log(TRACE, message, *args, **kwargs)

    def garbage(self, message: object, *args: object, **kwargs: Any) -> None:
        self.log(GARBAGE, message, *args, **kwargs)

    def _log(self, *args: Any, exc_info_on_loglevel: int | None = None, **kwargs: Any) -> None:
        if exc_info_on_loglevel is not None and self.isEnabledFor(exc_info_on_loglevel):
            kwargs["exc_info"] = True
        super()._log(*args, **kwargs)


def _set_up_logging(level: int) -> None:
    logging.setLoggerClass(_SaltLogger)
    logging.root.setLevel(level)
    logging.root.addHandler(_ToBrine())
