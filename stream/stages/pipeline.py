"""The one way from samples to events, for every source at once."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...export.modelfile import Description
from ...model.audio.conditioning import as_float
from ...model.audio.frontend import Floats
from ..engines.models import AnyModel
from ..messages import Message
from ..settings import Settings, SourceSettings
from .gaps import MAX_FILLED_SECONDS
from .loudness import measure_loudness
from .rules import Rule, rules_for
from .scorer import Batch, Scorer
from .source_stages import Extras, SourceStages, UnbrokenAudio

MOVES_PER_STEP = 8  # sources that change over to a reloaded model; each replays its whole ring
NO_EXTRAS = Extras()


class Pipeline:
    """Sources `join`, are given audio with `push`, are decided on in each `step`, and `leave`.

    It has room for `sources` live ones and a share of the `files` that wait, and grows at need.
    """

    def __init__(
        self,
        model: AnyModel,
        settings: Settings,
        sources: int,
        *,
        files: int = 0,
        extras: Extras = NO_EXTRAS,
    ) -> None:
        self.model, self.settings, self.extras = model, settings, extras
        self.sensitivity = 0
        # There are several only after a reload. The last one always runs the current model.
        self._scorers = [Scorer(model, settings.provider, sources, files)]
        self.file_rows = self._scorers[0].engine.file_rows

    @property
    def provider(self) -> str:
        return self._scorers[-1].engine.provider

    def join(self, name: str, source: SourceSettings) -> SourceStages:
        description, rules = self.model.description, self._rules(source)
        stages = SourceStages(name, source, description, self.settings, rules, self.extras)
        self._assign_row(stages)
        return stages

    def push(
        self, stages: SourceStages, samples: np.ndarray, rate: float, missing: int = 0
    ) -> list[Message]:
        """Takes [samples, channels], floats or integers, which follow `missing` lost ones.

        A change of format or a long gap ends the source's events; those ends are returned.
        """
        messages: list[Message] = []
        if not len(samples):
            return messages
        block, long_gap = as_float(samples), missing > MAX_FILLED_SECONDS * rate
        if stages.stretch and (long_gap or stages.stretch.format != (rate, block.shape[1])):
            messages = self.interrupt(stages)
        stages.dropped += missing
        if not stages.stretch:  # there is nothing to fill a gap from, so the clock just moves on
            stages.seconds, missing = stages.seconds + missing / rate, 0
        stages.push(block, rate, missing)
        return messages

    def step(self) -> list[Message]:
        """Decides on every whole stride that the sources have been given, unless they rest."""
        if len(self._scorers) > 1:
            self._move_to_current_model()
        messages = []
        for scorer in self._scorers:
            messages += self._catch_up(scorer, [one for one in scorer.rows if not one.is_resting])
        return messages

    def interrupt(self, stages: SourceStages) -> list[Message]:
        """Hears a source out, ends its events, and forgets its audio. It may go on afterwards."""
        if not stages.stretch:
            return []
        scorer = self._scorer_of(stages)
        stages.stretch.drain()
        messages = self._catch_up(scorer, [stages]) + stages.close()
        scorer.reset(stages)
        return messages

    def leave(self, stages: SourceStages) -> list[Message]:
        """Hears a source out for good. The last message is its summary."""
        messages = [*self.interrupt(stages), stages.summary()]
        self._scorer_of(stages).remove(stages)
        return messages

    def open_scorer(self, model: AnyModel) -> Scorer | None:
        """What `configure` needs to change to `model`. Only this half of a change can fail."""
        if model is self.model:
            return None
        assigned = sum(len(scorer.rows) for scorer in self._scorers)
        return Scorer(model, self.settings.provider, max(1, assigned))

    def configure(
        self, settings: Settings, sensitivity: int = 0, scorer: Scorer | None = None
    ) -> list[Message]:
        """Takes other settings, and the model of a new `scorer`, with no audio lost.

        Events go on under a model with the same labels and framing, and end under any other.
        """
        everyone = [stages for one in self._scorers for stages in one.rows]
        messages: list[Message] = []
        model = scorer.model if scorer else self.model
        if scorer:
            on_samples = scorer.engine.takes_samples or self._scorers[-1].engine.takes_samples
            if on_samples or not _hears_alike(model.description, self.model.description):
                messages += [line for stages in everyone for line in self.interrupt(stages)]
                self._scorers = []
                for stages in everyone:
                    scorer.add(stages)
            self._scorers.append(scorer)
        self.model, self.settings, self.sensitivity = model, settings, sensitivity
        for stages in everyone:
            messages += stages.configure(model.description, settings, self._rules(stages.source))
        return messages

    def make_room(self, sources: int) -> None:
        """Lets this many more sources join, and share their steps."""
        current = [scorer for scorer in self._scorers if scorer.model is self.model]
        assigned = sum(len(scorer.rows) for scorer in self._scorers)
        if (short := assigned + sources - sum(scorer.engine.rows for scorer in current)) > 0:
            self._scorers.append(Scorer(self.model, self.settings.provider, short))

    def _rules(self, source: SourceSettings) -> dict[str, Rule]:
        return rules_for(self.settings, source, self.model.description, self.sensitivity)

    def _scorer_of(self, stages: SourceStages) -> Scorer:
        return next(scorer for scorer in self._scorers if stages in scorer.rows)

    def _assign_row(self, stages: SourceStages) -> None:
        self.make_room(1)
        next(one for one in self._scorers if one.model is self.model and one.has_room).add(stages)

    def _move_to_current_model(self) -> None:
        """A few sources at a time, so that hundreds of them cannot stall listening."""
        oldest = self._scorers[0]
        if oldest.model is not self.model:
            for stages in list(oldest.rows)[:MOVES_PER_STEP]:
                oldest.remove(stages)
                self._assign_row(stages)
            if not oldest.rows:
                self._scorers.remove(oldest)

    def _catch_up(self, scorer: Scorer, waiting: list[SourceStages]) -> list[Message]:
        """Steps until no whole stride is left. Sources with equally many share a batch."""
        messages, longest = [], scorer.engine.step_strides
        while waiting:
            by_length = defaultdict(list)
            for stages in waiting:
                if stretch := stages.stretch:
                    strides = min(stretch.framer.strides, longest)
                    can_wait = stages.whole_steps and stretch.end == math.inf
                    if strides >= (longest if can_wait else 1):
                        by_length[strides].append((stages, stretch))
            for batch, result in scorer.scores(self._batches(scorer, by_length)):
                messages += self._decide(batch, *result)
            waiting = [stages for stages, _ in by_length.get(longest, ())]
        return messages

    def _batches(
        self, scorer: Scorer, by_length: dict[int, list[tuple[SourceStages, UnbrokenAudio]]]
    ) -> Iterator[Batch]:
        """Takes that many strides from each source, and computes their frames, batch by batch."""
        description = self.model.description
        for strides, alike in by_length.items():
            most = max(1, scorer.engine.batch_strides // strides)
            for first in range(0, len(alike), most):
                group = alike[first : first + most]
                samples = np.array([stretch.framer.take(strides) for _, stretch in group])
                new = samples[:, description.front_end.overlap_samples :]
                yield Batch([stages for stages, _ in group], new, description.frames(samples))

    def _decide(self, batch: Batch, scores: Floats, embeddings: Floats) -> list[Message]:
        """The rest of the way: each source's ring, vote, events and clips."""
        sources, samples, frames = batch
        loudness = measure_loudness(frames, scores.shape[1], self.model.description.front_end)
        messages = []
        for index, stages in enumerate(sources):
            stages.embedding = embeddings[index, -1]
            messages += stages.decide(samples[index], frames[index], scores[index], loudness[index])
        return messages


def _hears_alike(one: Description, other: Description) -> bool:
    """Whether a source's ring, votes and events mean the same under both."""
    shared = {
        "labels",
        "roles",
        "front_end",
        "stride_frames",
        "pooled_strides",
        "ring_frames",
        "takes_spectrum",
    }
    return one.model_dump(include=shared) == other.model_dump(include=shared)
