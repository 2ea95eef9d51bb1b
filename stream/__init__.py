"""Listening: from a microphone, a camera or a file to events. It needs no torch."""

from ..model.common.errors import MclnnError, UsageError
from .api import Listener, Result, classify
from .messages import Event, Summary

__all__ = ["Event", "Listener", "MclnnError", "Result", "Summary", "UsageError", "classify"]
