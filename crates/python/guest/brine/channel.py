"""The conversation with Brine: its requests and our questions, nested in each other."""

from __future__ import annotations

import os
import threading
from typing import IO, Any, Callable, Dict

from brine import codec
from salt.exceptions import CommandExecutionError

Message = Dict[str, Any]


class Channel:
    """Users' threads share it. One talks at a time, and requests are finished innermost first."""

    def __init__(self) -> None:
        #: Brine's requests that are being worked on, outermost first.
        self.requests: list[Message] = []
        self._turn = threading.Condition(threading.Lock())
        self._pid = os.getpid()

    def serve(self, reader: IO[bytes], writer: IO[bytes], handle: Callable[[Message], bytes]) -> None:
        """Returns when Brine hangs up."""
        self._reader, self._writer, self._handle = reader, writer, handle
        with self._turn:
            try:
                self._listen()
            except (EOFError, ConnectionError):
                return

    def ask(self, question: str, **fields: Any) -> Any:
        if os.getpid() != self._pid:
            raise CommandExecutionError("a forked process cannot call Brine; use threads instead")
        line = codec.encode({"ask": question, **fields})
        with self._turn:
            self._send(line)
            answer = self._listen()
        if "error" in answer:
            raise CommandExecutionError(answer["error"])
        return answer["value"]

    def tell(self, **fields: Any) -> bool:
        """Sends what needs no answer, unless Brine is not listening."""
        if os.getpid() != self._pid or not self.requests:
            return False
        line = codec.encode(fields)
        # A finalizer or a signal handler may log in the very thread that has the turn.
        if not self._turn.acquire(timeout=1):
            return False
        try:
            self._send(line)
        finally:
            self._turn.release()
        return True

    def _listen(self) -> Message:
        """Carries out requests until an answer comes."""
        while line := self._reader.readline():
            message = codec.decode(line)
            if "do" not in message:
                return message
            self._carry_out(message)
        raise EOFError("Brine has ended")

    def _carry_out(self, request: Message) -> None:
        self.requests.append(request)
        self._turn.release()
        try:
            reply = self._handle(request)
            if os.getpid() != self._pid:
                # A process that user code forked has returned here, and must not answer too.
                os._exit(0)
        finally:
            self._turn.acquire()
        self._turn.wait_for(lambda: self.requests[-1] is request)
        self.requests.pop()
        self._send(reply)
        self._turn.notify_all()

    def _send(self, line: bytes) -> None:
        rest = memoryview(line)
        while rest:
            rest = rest[self._writer.write(rest) :]


channel = Channel()
