"""The one way from samples to events, for every source at once. Its clock is the sample count."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...model.audio.frontend import Floats, decibels, mel_frames
from ...model.common.errors import MclnnError
from ..engines.engine import Engine
from ..engines.models import AnyModel
from ..engines.providers import open_engine
from ..messages import Message
from ..settings import Settings, Source
from .detector import RECENT_SECONDS
from .rules import rules_for
from .track import Track

log = logging.getLogger("mclnn")

STEP_STRIDES = 64  # over all the sources of one engine step; more would spill out of the cache


class Heard(NamedTuple):
    """One step of one track, which begins at `track.time`."""

    track: Track
    samples: Floats  # at the model's rate, without the silence that ends a stretch
    mel: Floats
    scores: Floats


class Pipeline:
    def __init__(self, model: AnyModel, settings: Settings, sources: int, *, scores: bool = False):
        self.model, self.settings, self._report_scores = model, settings, scores
        self.engine: Engine = open_engine(model, sources, settings.provider)
        self.taps: list[Callable[[Heard], None]] = []
        self._rows: list[Track | None] = [None] * sources

    def join(self, name: str, source: Source) -> Track:
        description, row = self.model.description, self._rows.index(None)
        rules = rules_for(self.settings, source, description)
        track = self._rows[row] = Track(name, row, description, rules, self.settings.vote)
        return track

    def step(self) -> list[Message]:
        """Decides on every whole stride that the tracks have been given."""
        return self._catch_up([track for track in self._rows if track])

    def interrupt(self, track: Track) -> list[Message]:
        """Hears a track out, ends its events, and forgets its audio. It may go on afterwards."""
        if not track.started:
            return []
        track.drain(math.ceil(RECENT_SECONDS / track.description.stride_seconds))
        messages = self._catch_up([track]) + track.close()
        self.engine.reset(track.row)
        return messages

    def leave(self, track: Track) -> list[Message]:
        messages = [*self.interrupt(track), track.summary()]
        self._rows[track.row] = None
        return messages

    def _catch_up(self, tracks: list[Track]) -> list[Message]:
        messages = []
        while tracks := [track for track in tracks if track.framer.strides]:
            by_length = defaultdict(list)
            for track in tracks:
                by_length[min(track.framer.strides, STEP_STRIDES)].append(track)
            for strides, group in by_length.items():
                most = STEP_STRIDES // strides
                for first in range(0, len(group), most):
                    messages += self._advance(group[first : first + most], strides)
        return messages

    def _advance(self, tracks: list[Track], strides: int) -> list[Message]:
        """The whole way: samples, mel frames, the engine, the ring, the vote, events."""
        front_end = self.model.description.front_end
        samples = np.array([track.framer.take(strides) for track in tracks])
        mel = mel_frames(samples, front_end)
        new = samples[:, front_end.overlap_samples :]
        rows = [track.row for track in tracks]
        scores = self._scores(rows, new if self.engine.takes_samples else mel)
        levels = decibels(mel.sum(axis=2).reshape(len(tracks), strides, -1).max(axis=2)).tolist()
        messages = []
        for index, track in enumerate(tracks):
            track.ring.write(mel[index])
            for tap in self.taps:
                real = max(0, round((track.seconds - track.time) * front_end.rate))
                tap(Heard(track, new[index, :real], mel[index], scores[index]))
            messages += track.decide(scores[index], levels[index], self._report_scores)
        return messages

    def _scores(self, rows: Sequence[int], new: Floats) -> Floats:
        try:
            return self.engine.step(rows, new)[0]
        except Exception as fault:  # ONNX Runtime's errors share no base class
            try:
                self._rebuild_engine()
                scores = self.engine.step(rows, new)[0]
            except Exception as error:
                raise MclnnError(f"the model failed while running: {error}") from fault
            log.warning("the engine failed (%s); going on with %s", fault, self.engine.provider)
            return scores

    def _rebuild_engine(self) -> None:
        """As after a GPU fault: a new engine, brought up to date from the rings."""
        self.engine = open_engine(self.model, len(self._rows), self.settings.provider)
        for track in filter(None, self._rows):
            if not self.engine.takes_samples and len(frames := track.ring.read()):
                self.engine.step([track.row], frames[None])
