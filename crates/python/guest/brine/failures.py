"""Describing an exception to Brine."""

from __future__ import annotations

import traceback
from typing import Any

from brine import loader
from salt.exceptions import SaltException


def describe(error: BaseException, path: str, secret: bool) -> dict[str, Any]:
    """`path` is the file that was asked for. The lines of a `secret` one are not quoted."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not _is_machinery(frame.filename)]
    theirs = [frame for frame in frames if frame.filename.startswith((path, *loader.folders))]
    file, line = (theirs[-1].filename, theirs[-1].lineno) if theirs else (None, None)
    message = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        file, line, message = error.filename, error.lineno, f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SaltException):
        # These are how a module says that it failed; they are no bug to be traced.
        message, frames = str(error), []
    elif isinstance(error, ImportError) and _is_about_salt(error):
        message += " (Brine's `salt` package has only a part of Salt's)"
    trace = _lines(frames, secret)
    if trace and (cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__)):
        trace.append(f"It followed {type(cause).__name__}" + ("" if secret else f": {cause}"))
    return {"message": message, "file": file, "line": line, "trace": trace}


def _is_machinery(file: str) -> bool:
    return file.startswith(("<brine>/brine/", "<frozen importlib", "<string>"))


def _is_about_salt(error: ImportError) -> bool:
    return str(error.name).partition(".")[0] == "salt"


def _lines(frames: list[traceback.FrameSummary], secret: bool) -> list[str]:
    if not frames:
        return []
    bare = [(frame.filename, frame.lineno or 0, frame.name, "" if secret else frame.line) for frame in frames]
    return ["Traceback (most recent call last):", *"".join(traceback.format_list(bare)).splitlines()]
