"""An example of a sound: a few seconds of samples, read from a file or found in a live stream."""

import logging
from collections import deque
from pathlib import Path

import numpy as np

from ...model.audio.decoder import Conditioner, as_float
from ...model.audio.frontend import Floats, decibels
from ...model.common.errors import MclnnError
from ..sources.file import File

log = logging.getLogger("mclnn")

FRAME_SECONDS = 0.05
EXAMPLE_SECONDS = 6.0  # of a longer sound, this much is used
MAX_FILE_SECONDS = 600
SILENT_DB = -80.0
FADED_DB = 35.0  # an example's ends are cut where they lie this far below its peak
CLIPPING, CLIPPED_SAMPLES = 0.99, 5  # a file that was merely normalised has one or two


def levels_db(samples: Floats, rate: int) -> Floats:
    """One level for each frame, blind to a DC offset."""
    size = round(FRAME_SECONDS * rate)
    padded = np.pad(samples, (0, -len(samples) % size), "edge")
    return decibels(padded.reshape(-1, size).var(axis=1))


def clipped_samples(block: Floats) -> int:
    return int(np.count_nonzero(np.abs(block) >= CLIPPING))


def read_recording(path: Path, rate: int) -> Floats:
    """Any file that the listener reads, as mono at `rate`."""
    source, conditioner = File(str(path), path), None
    parts, seconds, clipped = [], 0.0, 0
    for block in source.blocks():
        samples = as_float(block.samples)
        seconds += len(samples) / block.rate
        if max(seconds, source.seconds or 0) > MAX_FILE_SECONDS:
            raise MclnnError(f"{path} is past the limit of {MAX_FILE_SECONDS} s; cut the sound out")
        conditioner = conditioner or Conditioner(block.rate, samples.shape[1], rate)
        parts.append(conditioner.push(samples))
        clipped += clipped_samples(samples)
    mono = np.concatenate([*parts, conditioner.finish() if conditioner else np.zeros(0, "f4")])
    if not len(mono) or levels_db(mono, rate).max() < SILENT_DB:
        raise MclnnError(f"{path} is silent; give a recording in which the sound can be heard")
    if clipped >= CLIPPED_SAMPLES:
        log.warning("%s is clipped; it is used, but a quieter recording would teach better", path)
    return mono - mono.mean()


def loudest_part(samples: Floats, rate: int) -> Floats:
    """The recording's loudest stretch, less the quiet around it."""
    levels, size = levels_db(samples, rate), round(FRAME_SECONDS * rate)
    width = min(len(levels), round(EXAMPLE_SECONDS / FRAME_SECONDS))
    first = int(np.convolve(10 ** (levels / 10), np.ones(width), "valid").argmax())
    levels, peak = levels[first : first + width], levels.max()
    # Above the room's noise too, unless the sound is itself steady.
    limit = max(peak - FADED_DB, min(np.percentile(levels, 10) + 6, peak - 12))
    loud = first + np.flatnonzero(levels >= min(limit, levels.max()))
    return samples[max(0, loud[0] - 1) * size : (loud[-1] + 2) * size]


class Finder:
    """Cuts examples out of a stream: each is a rise above the room's level, until the next lull."""

    RISE_DB, FALL_DB, QUIETEST_DB = 10.0, 6.0, -58.0
    LEAD_FRAMES, LULL_SECONDS = 3, 1.2

    def __init__(self, room: Floats, rate: int) -> None:
        self._rate, self._size = rate, round(FRAME_SECONDS * rate)
        room_db = float(np.percentile(levels_db(room, rate), 75))
        self._start_db = max(room_db + self.RISE_DB, self.QUIETEST_DB)
        self._rest = np.zeros(0, np.float32)
        self._lead: deque[Floats] = deque(maxlen=self.LEAD_FRAMES)
        self._frames: list[Floats] = []
        self._quiet_frames, self._peak_db = 0, SILENT_DB

    @property
    def in_sound(self) -> bool:
        return bool(self._frames)

    def push(self, samples: Floats) -> list[Floats]:
        """The examples that these samples complete."""
        samples = np.concatenate([self._rest, samples])
        whole, self._rest = np.split(samples, [len(samples) - len(samples) % self._size])
        found = []
        for frame in whole.reshape(-1, self._size):
            level_db = float(decibels(frame.var()))
            if not self._frames and level_db < self._start_db:
                self._lead.append(frame)
                continue
            self._frames += [*self._lead, frame]
            self._lead.clear()
            self._peak_db = max(self._peak_db, level_db)
            # A microphone with a noise gate hides its hiss until a sound opens it.
            room_db = self._start_db - self.RISE_DB
            loud = level_db >= max(room_db + self.FALL_DB, self._peak_db - FADED_DB)
            self._quiet_frames = 0 if loud else self._quiet_frames + 1
            lull = self._quiet_frames * FRAME_SECONDS >= self.LULL_SECONDS
            if lull or len(self._frames) * FRAME_SECONDS >= EXAMPLE_SECONDS:
                example = np.concatenate(self._frames)
                found.append(loudest_part(example - example.mean(), self._rate))
                self._frames, self._peak_db = [], SILENT_DB
        return found
