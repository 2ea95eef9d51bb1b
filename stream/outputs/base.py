"""The old home of the outputs' base classes."""

from .outbox import Outbox, QueuedOutput, TryAgain
from .output import Output

__all__ = ["Outbox", "Output", "QueuedOutput", "TryAgain"]
