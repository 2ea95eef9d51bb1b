"""Listening: from a microphone, a camera or a file to events. It needs no torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..model.common.errors import MclnnError, UsageError

if TYPE_CHECKING:
    from .api import Event, EventStream, Listener, Result, SourceReading, Summary, classify, listen
    from .teach.api import teach_sound

__all__ = [
    "Event",
    "EventStream",
    "Listener",
    "MclnnError",
    "Result",
    "SourceReading",
    "Summary",
    "UsageError",
    "classify",
    "listen",
    "teach_sound",
]


def __getattr__(name: str) -> object:
    """Imports the interface at its first use, so that mclnn-history starts without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".teach.api" if name == "teach_sound" else ".api"
    return getattr(import_module(module, __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
