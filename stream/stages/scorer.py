"""An engine, and which source has which row of its state."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError
from ..engines.models import AnyModel
from ..engines.providers import Provider, open_engine
from .source_stages import SourceStages

log = logging.getLogger("mclnn")

BATCHES_AHEAD_PER_THREAD = 2  # so that a thread finds its next batch waiting


class Batch(NamedTuple):
    """Sources that step together, and their new audio."""

    sources: list[SourceStages]
    samples: Floats  # [sources, samples]
    frames: Floats  # [sources, frames, columns]: mel bands, and then any others


Result = tuple[Floats, Floats]  # scores and embeddings, as [sources, decisions, ...]
Running = deque[tuple[Batch, Callable[[], Result]]]  # each call waits for its batch's result


class Scorer:
    """Scores new audio for a fixed number of sources, and outlives a fault of its engine."""

    def __init__(self, model: AnyModel, provider: Provider, sources: int, files: int = 0) -> None:
        self.model, self._provider = model, provider
        self.engine = open_engine(model, sources, provider, files=files)
        self.rows: dict[SourceStages, int] = {}
        self._free = list(reversed(range(self.engine.rows)))
        threads = self.engine.threads
        self._threads = ThreadPoolExecutor(threads, "engine") if threads else None
        self._batches_ahead = BATCHES_AHEAD_PER_THREAD * threads

    @property
    def has_room(self) -> bool:
        return bool(self._free)

    def add(self, stages: SourceStages) -> None:
        self.rows[stages] = self._free.pop()
        self._replay(stages)

    def remove(self, stages: SourceStages) -> None:
        self.reset(stages)
        self._free.append(self.rows.pop(stages))

    def reset(self, stages: SourceStages) -> None:
        self.engine.reset(self.rows[stages])

    def scores(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Result]]:
        """Each batch with its result. No two of them may hold the same source.

        Threads, if the engine has any, score the next batches while the caller decides on this one.
        The caller must put a batch into its sources' rings before it takes the next.
        """
        running: Running = deque()
        for batch in batches:
            running.append((batch, self._start(batch)))
            if len(running) > self._batches_ahead:
                yield self._finish_first(running)
        while running:
            yield self._finish_first(running)

    def _start(self, batch: Batch) -> Callable[[], Result]:
        engine, rows = self.engine, [self.rows[stages] for stages in batch.sources]

        def step() -> Result:
            return engine.step(rows, batch.samples if engine.takes_samples else batch.frames)

        return self._threads.submit(step).result if self._threads else step

    def _finish_first(self, running: Running) -> tuple[Batch, Result]:
        batch, result = running.popleft()
        try:
            return batch, result()
        except Exception as fault:  # ONNX Runtime's errors share no base class
            try:
                self.engine = open_engine(self.model, self.engine.rows, self._provider)
                for stages in self.rows:
                    self._replay(stages)
                scored = self._start(batch)()
            except Exception as error:
                raise MclnnError(f"the model failed while running: {error}") from fault
            log.warning("the engine failed (%s); going on with %s", fault, self.engine.provider)
            for index, (later, _) in enumerate(list(running)):  # they began on the old engine
                running[index] = later, self._start(later)
            return batch, scored

    def _replay(self, stages: SourceStages) -> None:
        """Brings a fresh row up to date from the source's ring."""
        if stages.stretch and stages.stretch.decisions and not self.engine.takes_samples:
            self.engine.step([self.rows[stages]], stages.stretch.ring.read()[None])
