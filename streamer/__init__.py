"""Incremental entity extraction and linking for endless document streams.

Only the names exported here are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamer.errors import Conflict, InputError, StreamerError

if TYPE_CHECKING:
    from streamer.api import Summary, Workspace

__all__ = ["Conflict", "InputError", "StreamerError", "Summary", "Workspace"]


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that the command line starts at once and the trainer imports alone."""
    if name in __all__:
        return getattr(import_module("streamer.api"), name)
    raise AttributeError(f"module 'streamer' has no attribute {name!r}")
