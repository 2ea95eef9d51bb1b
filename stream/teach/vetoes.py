"""Learns where a false alarm lies, as seen from the true examples of the label that it raised."""

import numpy as np

from ...export.taught import Veto
from ...model.audio.frontend import Floats

SHRINKAGE = 3.0  # of the mean variance, added to every direction's
# A place is 0 at the mean of the true examples, and 1 at the mean of the false alarm's variants.
# The boundary lies as near to 0 as it can while it spares this share of the true examples,
SPARED_SHARE = 0.95
BOUNDARIES = (0.5, 0.7)  # but always within these limits.
STEEPNESS = 20.0  # logits from place 0 to place 1


class Spread:
    """How the directions of one label's examples vary, pooled over the labels."""

    def __init__(self, directions: Floats, labels: np.ndarray) -> None:
        """Takes [rows, features], and a label's number for each row."""
        residuals = directions.copy()
        for label in np.unique(labels):
            residuals[labels == label] -= directions[labels == label].mean(axis=0)
        covariance = residuals.T @ residuals / len(residuals)
        floor = SHRINKAGE * covariance.diagonal().mean() + 1e-12
        self.precision = np.linalg.inv(covariance + floor * np.eye(len(covariance), dtype="f4"))


def learn_veto(label: str, false: Floats, true: Floats, spread: Spread) -> Veto:
    """Fisher's discriminant between two sets of directions [rows, features]."""
    origin = true.mean(axis=0)
    gap = false.mean(axis=0) - origin
    axis = spread.precision @ gap
    axis /= gap @ axis + 1e-12
    boundary = np.clip(np.quantile((true - origin) @ axis, SPARED_SHARE), *BOUNDARIES)
    return Veto(label, STEEPNESS * axis, float(-STEEPNESS * (origin @ axis + boundary)))
