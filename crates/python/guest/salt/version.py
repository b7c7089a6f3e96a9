"""The version of Salt that Brine stands in for."""

from brine import scope

__version__: str = scope.grains.get("saltversion", "")
__version_info__ = tuple(scope.grains.get("saltversioninfo", ()))
