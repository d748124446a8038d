"""A real-time monitor of a community's unwritten norms."""

from typing import TYPE_CHECKING, Any

from valuescope.errors import ValuescopeError

if TYPE_CHECKING:
    from valuescope.api import replay, score

__all__ = ["ValuescopeError", "replay", "score"]


def __getattr__(name: str) -> Any:
    if name in __all__:  # imported on first use, which keeps `valuescope --help` quick
        from valuescope import api

        return getattr(api, name)
    raise AttributeError(f"module 'valuescope' has no attribute {name!r}")
