"""Eq. 7: the vote over a sliding window of decisions, and over a whole source."""

import numpy as np

from ...export.modelfile import Description
from ...model.audio.frontend import Floats
from ..settings import Vote


class RunningVote:
    """One source's vote. Each decision casts a ballot: its scores, or 1 for the label that won."""

    def __init__(self, description: Description, settings: Vote) -> None:
        self._labels: list[str] = []
        self._recent = np.zeros((0, 0), np.float32)  # the window's earlier ballots
        self._totals = np.zeros(0)
        self._count = 0
        self.configure(description, settings)

    def configure(self, description: Description, settings: Vote) -> None:
        """Takes another window or other labels. A label that stays keeps its ballots."""
        self._window = max(1, round(settings.seconds / description.stride_seconds))
        self._majority = settings.method == "majority"
        recent = np.zeros((self._window - 1, len(description.labels)), np.float32)
        if description.labels == self._labels and (kept := min(len(recent), len(self._recent))):
            recent[-kept:] = self._recent[-kept:]
        totals = dict(zip(self._labels, self._totals, strict=True))
        self._labels, self._recent = description.labels, recent
        self._totals = np.array([totals.get(label, 0.0) for label in self._labels])

    def push(self, scores: Floats) -> Floats:
        """The vote [decisions, labels] as it stands after each of the new `scores`."""
        ballots = scores
        if self._majority:
            # The scores' small share breaks ties, as among labels that never won a decision.
            won = np.arange(scores.shape[1]) == scores.argmax(axis=1, keepdims=True)
            ballots = np.maximum(won, 1e-6 * scores)
        count = len(ballots)
        self._totals += ballots[0] if count == 1 else ballots.sum(axis=0)
        self._count += count
        recent = np.concatenate([self._recent, ballots])
        self._recent = recent[count:]
        shape = (count, self._window, recent.shape[1])
        windows = np.ndarray(shape, np.float32, recent, 0, recent.strides[:1] + recent.strides)
        return np.add.reduce(windows, axis=1) / self._window

    def forget(self) -> None:
        """Empties the window; the totals stay."""
        self._recent = np.zeros_like(self._recent)

    def overall(self) -> np.ndarray:
        """The vote [labels] over every decision so far."""
        return self._totals / max(1, self._count)
