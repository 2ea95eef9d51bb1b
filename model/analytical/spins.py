"""Spin patterns (section 4), and the scores that they give to features (eq. 1 and 2)."""

from collections.abc import Callable

import numpy as np

from .feature import Feature
from .fitness import Score
from .operators import OPERATORS


def spins(score: Score) -> np.ndarray:
    return np.where(np.array(list(score.right)) == "1", 1, -1)


class Patterns:
    """For each operator and clip, how often the features that hold it are right, from -1 to 1."""

    def __init__(self, population: dict[Feature, Score]) -> None:
        configurations = np.stack([spins(score) for score in population.values()])
        names = [{step.name for step in feature} for feature in population]
        holds = np.array([[name in held for held in names] for name in OPERATORS], float)
        self.drawn = holds.sum(1) > 0
        # m(o) as [operators, clips]. It is zero for an operator that was never drawn, which is
        # above most others where most clips go wrong, so the selector gives that one a try.
        self.patterns = holds @ configurations / np.maximum(holds.sum(1, keepdims=True), 1)
        self.magnetisations = self.patterns.mean(1)

    def selector(self, current: Score) -> Callable[[Feature], float]:
        """How well a feature's operators do on the clips that `current` gets wrong."""
        wrong = (1 - spins(current)) / 2
        merits = dict(zip(OPERATORS, (self.patterns @ wrong / len(wrong)).tolist(), strict=True))
        return lambda feature: sum(merits[step.name] for step in feature) / len(feature)
