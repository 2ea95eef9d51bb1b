"""What every kind of source offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class Block(NamedTuple):
    samples: np.ndarray  # [samples, channels], integers or floats
    rate: float
    dropped: int = 0  # samples lost just before these


class Input(ABC):
    name: str
    live = True  # it delivers at its own pace, and may stall
    lossy = False  # it cannot wait for us: what we do not take in time is lost
    endless = False  # its end is a fault, and it is opened again
    seconds: float | None = None  # its length, once known
    silence_hint = "check that the sender is not muted"

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """Opens the input and reads it to its end. A failure is an `MclnnError`."""

    def close(self) -> None:  # noqa: B027
        """Called from another thread, to release at once whatever would outlive the program."""
