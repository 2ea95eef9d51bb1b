"""Puts back the time that an AudioMoth leaves out of a triggered recording, a T.WAV file.

Its firmware writes each silence as a marker of 256 samples. The first 32 are +1 or -1, and are the
bits of the silence's length in units of 256 samples, the lowest first. The rest are zeros.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from .block import Block

MARKER_SAMPLES, LENGTH_BITS = 256, 32
# As text with a letter for each sample. No file is long enough to need the highest bits.
MARKER = re.compile(rb"[01]{24}0{8}z{224}")
LETTERS = np.frombuffer(b"x0z1x", np.uint8)  # for less than -1, -1, 0, 1, and more
NAME = re.compile(r"T\.\w+$")


def may_be_triggered(name: str, header: bytes) -> bool:
    """Its name and its comment each outlast some ways of converting it."""
    return b"AudioMoth" in header or bool(NAME.search(name))


def with_silences(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same blocks, with a gap of the right length in place of each marker."""
    held = None  # the end of the last block, which may be the start of a marker
    for block in blocks:
        if block.samples.dtype != np.int16 or block.samples.shape[1] != 1:
            yield block
            continue
        samples, dropped = block.samples, block.dropped
        if held and (dropped or held.rate != block.rate):
            yield held
        elif held:
            samples, dropped = np.concatenate([held.samples, samples]), held.dropped
        done = 0
        for marker in MARKER.finditer(LETTERS[samples[:, 0].clip(-2, 2) + 2].tobytes()):
            if marker.start() > done:
                yield Block(samples[done : marker.start()], block.rate, dropped)
                dropped = 0
            dropped += MARKER_SAMPLES * int(marker[0][:LENGTH_BITS][::-1], 2)
            done = marker.end()
        if (safe := len(samples) - MARKER_SAMPLES + 1) > done:
            yield Block(samples[done:safe], block.rate, dropped)
            done, dropped = safe, 0
        held = Block(samples[done:], block.rate, dropped)
    if held:
        yield held
