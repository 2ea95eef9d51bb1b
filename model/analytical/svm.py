"""What a search finds, as its JSON file holds it: features, and an SVM on their values."""

import json
from collections.abc import Callable
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import special
from scipy.spatial.distance import cdist

from ..audio.frontend import Floats
from ..common.schema import Schema
from ..network.architecture import BACKGROUND
from .feature import WINDOW_SAMPLES, levelled, parse_feature, values_of

FORMAT, VERSION = "mclnn-features", 1
MAX_FEATURES = 8


def standard_scale(values: np.ndarray, widths: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and factor, for a total variance of 1.

    A feature's share of it grows with the root of its width, so that one number counts beside 40.
    """
    mean, spread = values.mean(0), values.std(0)
    weights = np.repeat(np.power(widths, -0.5), widths)
    varies = spread > 1e-5 * np.abs(mean)  # by more than rounding
    return mean, varies * np.sqrt(weights / weights.sum()) / np.where(varies, spread, 1)


class Found(Schema):
    """A label's score is sigmoid(sum of weight * exp(-|z - vector|^2) + bias).

    z is (the features' values - mean) * scale.
    """

    format: str = FORMAT
    version: int = VERSION
    features: list[str] = Field(min_length=1, max_length=MAX_FEATURES)
    fitness: float
    labels: list[str] = Field(min_length=2)  # the background is last
    thresholds: list[Annotated[float, Field(gt=0, le=1)]]
    mean: list[float]
    scale: list[float]
    biases: list[float]
    vectors: list[list[float]] = Field(min_length=1)  # [support vectors, values]
    weights: list[list[float]]  # [support vectors, labels]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        features = [parse_feature(text) for text in self.features]
        width = values_of(features, np.zeros((1, WINDOW_SAMPLES), np.float32)).shape[1]
        by_label = (self.labels, set(self.labels), self.thresholds, self.biases, *self.weights)
        if (
            {len(row) for row in (self.mean, self.scale, *self.vectors)} != {width}
            or len({len(row) for row in by_label}) != 1
            or len(self.weights) != len(self.vectors)
            or self.labels[-1] != BACKGROUND
        ):
            raise ValueError("its numbers do not match its features and labels")
        return self

    def as_json(self) -> str:
        """A line for each key, so that the features can be read at the top."""
        pairs = self.model_dump().items()
        return "{\n" + ",\n".join(f'"{key}": {json.dumps(value)}' for key, value in pairs) + "\n}\n"

    def classifier(self) -> Callable[[Floats], tuple[Floats, Floats]]:
        """From [windows, samples] to scores and z."""
        features = [parse_feature(text) for text in self.features]
        numbers = self.mean, self.scale, self.biases, self.vectors, self.weights
        mean, scale, biases, vectors, weights = map(np.array, numbers)
        nothing = np.arange(len(self.labels)) == len(self.labels) - 1

        def classify(windows: Floats) -> tuple[Floats, Floats]:
            with np.errstate(all="ignore"):
                z = (values_of(features, levelled(windows)) - mean) * scale
                scores = special.expit(np.exp(-cdist(z, vectors, "sqeuclidean")) @ weights + biases)
                silent = np.ptp(windows, axis=1) < 1e-9
                scores[silent | ~np.isfinite(z).all(1)] = nothing
                return scores.astype(np.float32), z.astype(np.float32)

        return classify
