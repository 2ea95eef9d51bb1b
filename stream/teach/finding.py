"""Finds where a sound lies in a recording or in a live stream, by its level."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ...model.audio.frontend import Floats, decibels

FRAME_SECONDS = 0.05
EXAMPLE_SECONDS = 6.0  # of a longer sound, this much is used
SILENT_DB = -80.0
FADED_DB = 35.0  # an example's ends are cut where they lie this far below its peak
CLIPPING, CLIPPED_SAMPLES = 0.99, 5  # a file that was merely normalised has one or two
LULLS_SECONDS = (1.2, 0.8, 0.5)  # the quiet that ends an example; a recording is tried with each
STRAY_DB = 15.0  # what is found this far below the usual example is some other noise
MOST_FOUND = 20  # examples in one recording


class FoundSound(NamedTuple):
    """A sound, and where it begins in its recording."""

    samples: Floats
    start_seconds: float


def levels_db(samples: Floats, rate: int) -> Floats:
    """One level in dBFS for each frame of FRAME_SECONDS. A DC offset does not count."""
    size = round(FRAME_SECONDS * rate)
    padded = np.pad(samples, (0, -len(samples) % size), "edge")
    return decibels(padded.reshape(-1, size).var(axis=1))


def loudest_level(samples: Floats, rate: int) -> float:
    """The root mean square of the loudest frame."""
    return float(10 ** (levels_db(samples, rate).max() / 20))


def clipped_samples(block: Floats) -> int:
    return int(np.count_nonzero(np.abs(block) >= CLIPPING))


def loudest_part(samples: Floats, rate: int) -> FoundSound:
    """The recording's loudest stretch, less the quiet around it."""
    levels, size = levels_db(samples, rate), round(FRAME_SECONDS * rate)
    width = min(len(levels), round(EXAMPLE_SECONDS / FRAME_SECONDS))
    first = int(np.convolve(10 ** (levels / 10), np.ones(width), "valid").argmax())
    levels, peak = levels[first : first + width], levels.max()
    # The ends must also lie above the room's noise, unless the sound is itself steady.
    limit = max(peak - FADED_DB, min(np.percentile(levels, 10) + 6, peak - 12))
    loud = first + np.flatnonzero(levels >= min(limit, levels.max()))
    start = max(0, int(loud[0]) - 1) * size
    return FoundSound(samples[start : (loud[-1] + 2) * size], start / rate)


def find_examples(recording: Floats, rate: int, wanted: int) -> list[FoundSound]:
    """Each time that a sound is heard in a recording; or else just the recording's loudest part.

    Shorter lulls separate the examples if longer ones give fewer than `wanted`, or uneven ones.
    """
    gain = 0.1 / loudest_level(recording, rate)  # a faint recording is searched like a loud one
    size = round(FRAME_SECONDS * rate)
    frames = gain * np.pad(recording, (0, -len(recording) % size), "edge").reshape(-1, size)
    quietest = np.argsort(frames.var(axis=1))[: len(frames) // 5 + 1]
    stream = np.pad(frames.ravel(), (0, 2 * rate))  # the silence ends the last example
    tries = []
    for lull_seconds in LULLS_SECONDS:
        found = Finder(frames[quietest].ravel(), rate, lull_seconds).push(stream)
        peaks_db = np.array([levels_db(one.samples, rate).max() for one in found])
        loudest = np.argsort(-peaks_db)[:MOST_FOUND]
        usual_db = np.median(peaks_db[loudest[:wanted]]) if found else 0
        tries.append([found[i] for i in sorted(loudest) if peaks_db[i] >= usual_db - STRAY_DB])
    best = tries[0]
    for found in tries[1:]:
        if len(found) >= wanted and (
            len(best) < wanted or _unevenness(found, rate) < _unevenness(best, rate) - 0.1
        ):
            best = found
    if len(best) < 2:
        return [loudest_part(recording, rate)]
    return [one._replace(samples=one.samples / gain) for one in best]


def _unevenness(found: list[FoundSound], rate: int) -> float:
    """High where several examples have run together: their lengths differ, or reach the limit."""
    seconds = np.array([len(one.samples) / rate for one in found])
    return float(seconds.std() / seconds.mean() + np.mean(seconds > 0.8 * EXAMPLE_SECONDS) / 4)


class Finder:
    """Cuts examples out of a stream: each is a rise above the room's level, until the next lull."""

    RISE_DB, FALL_DB, QUIETEST_DB = 10.0, 6.0, -58.0
    LEAD_FRAMES = 3

    def __init__(self, room: Floats, rate: int, lull_seconds: float = LULLS_SECONDS[0]) -> None:
        self._lull_seconds, self._position = lull_seconds, 0  # the position counts frames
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

    def push(self, samples: Floats) -> list[FoundSound]:
        """The examples that these samples complete."""
        samples = np.concatenate([self._rest, samples])
        whole, self._rest = np.split(samples, [len(samples) - len(samples) % self._size])
        found = []
        for frame in whole.reshape(-1, self._size):
            level_db = float(decibels(frame.var()))
            self._position += 1
            if not self._frames and level_db < self._start_db:
                self._lead.append(frame)
                continue
            self._frames += [*self._lead, frame]
            self._lead.clear()
            self._peak_db = max(self._peak_db, level_db)
            # A microphone with a noise gate hides its hiss until a sound opens the gate, so
            # whatever lies far below the sound's peak counts as quiet too.
            room_db = self._start_db - self.RISE_DB
            loud = level_db >= max(room_db + self.FALL_DB, self._peak_db - FADED_DB)
            self._quiet_frames = 0 if loud else self._quiet_frames + 1
            lull = self._quiet_frames * FRAME_SECONDS >= self._lull_seconds
            if lull or len(self._frames) * FRAME_SECONDS >= EXAMPLE_SECONDS:
                example = np.concatenate(self._frames)
                part, offset = loudest_part(example - example.mean(), self._rate)
                start_seconds = (self._position - len(self._frames)) * FRAME_SECONDS + offset
                found.append(FoundSound(part, start_seconds))
                self._frames, self._peak_db = [], SILENT_DB
        return found
