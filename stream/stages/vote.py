"""Eq. 7: the vote over a sliding window of decisions, and over a whole source."""

from typing import Literal

import numpy as np

from ...model.audio.frontend import Floats

Method = Literal["probability", "majority"]


class RunningVote:
    def __init__(self, labels: int, window: int, method: Method) -> None:
        self._window, self._method = window, method
        self._recent = np.zeros((window - 1, labels), np.float32)
        self._totals = np.zeros(labels)
        self._count = 0

    def push(self, scores: Floats) -> Floats:
        """The vote [decisions, labels] as it stands after each of the new `scores`."""
        ballots = scores
        if self._method == "majority":
            # The scores' small share breaks ties, as among labels that never won a decision.
            won = np.arange(scores.shape[1]) == scores.argmax(axis=1, keepdims=True)
            ballots = np.maximum(won, 1e-6 * scores)
        self._totals += ballots.sum(axis=0)
        self._count += len(ballots)
        recent = np.concatenate([self._recent, ballots])
        self._recent = recent[len(ballots) :]
        shape = (len(ballots), self._window, recent.shape[1])
        windows = np.ndarray(shape, np.float32, recent, 0, recent.strides[:1] + recent.strides)
        return windows.sum(axis=1) / self._window

    def forget(self) -> None:
        """Empties the window; the totals stay."""
        self._recent = np.zeros_like(self._recent)

    def overall(self) -> np.ndarray:
        return self._totals / max(1, self._count)
