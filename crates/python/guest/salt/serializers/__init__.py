"""Data to text and back."""

from types import ModuleType

from brine.shims import submodule
from salt.exceptions import SaltException, SaltRenderError


def __getattr__(name: str) -> ModuleType:
    return submodule(__name__, name)


class SerializationError(SaltException):
    pass


class DeserializationError(SaltRenderError):
    pass
