"""An engine, and which source has which row of its state."""

import logging

from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError
from ..engines.models import AnyModel
from ..engines.providers import Provider, open_engine
from .source_stages import SourceStages

log = logging.getLogger("mclnn")


class Scorer:
    """Scores new audio for a fixed number of sources, and outlives a fault of its engine."""

    def __init__(self, model: AnyModel, provider: Provider, sources: int, files: int = 0) -> None:
        self.model, self._provider = model, provider
        self.engine = open_engine(model, sources, provider, files=files)
        self.rows: dict[SourceStages, int] = {}
        self._free = list(reversed(range(self.engine.rows)))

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

    def scores(self, batch: list[SourceStages], new: Floats) -> tuple[Floats, Floats]:
        """Scores and embeddings, as [sources, decisions, ...], for new frames or samples."""
        rows = [self.rows[stages] for stages in batch]
        try:
            return self.engine.step(rows, new)
        except Exception as fault:  # ONNX Runtime's errors share no base class
            try:
                self.engine = open_engine(self.model, self.engine.rows, self._provider)
                for stages in self.rows:
                    self._replay(stages)
                result = self.engine.step(rows, new)
            except Exception as error:
                raise MclnnError(f"the model failed while running: {error}") from fault
            log.warning("the engine failed (%s); going on with %s", fault, self.engine.provider)
            return result

    def _replay(self, stages: SourceStages) -> None:
        """Brings a fresh row up to date from the source's ring."""
        if stages.stretch and stages.stretch.decisions and not self.engine.takes_samples:
            self.engine.step([self.rows[stages]], stages.stretch.ring.read()[None])
