"""The piece of audio that every decoder and source gives."""

from typing import NamedTuple

import numpy as np

MAX_BLOCK_BYTES = 1 << 22  # a decoder makes no block much larger, however many channels there are


class Block(NamedTuple):
    """Samples as they were recorded. It has none where it only reports a loss."""

    samples: np.ndarray  # [samples, channels], integers or floats
    rate: float  # Hz
    dropped: int = 0  # samples that are missing just before these
