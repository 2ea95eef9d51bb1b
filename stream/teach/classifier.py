"""A softmax on whitened embeddings, learned together with its cross-validation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.audio.frontend import Floats

FOLDS = 5
COMPONENTS = 512
SHRINKAGE = 3.0  # of the mean variance, added to every direction's before whitening
PENALTY = 0.01
SOUND_WEIGHT = 0.1  # of each taught sound in the loss; everything else together has 1
STEPS = 80


class Fit(NamedTuple):
    """A softmax layer, and how it does on rows that it did not learn from."""

    weights: Floats  # [features, classes]
    bias: Floats
    held_out: Floats  # [rows, classes]: each row's shares, by the fit that left its fold out


def softmax(logits: np.ndarray) -> Floats:
    shares = np.exp(np.maximum(logits - logits.max(axis=0), -60))  # no subnormals, which are slow
    return shares / shares.sum(axis=0)


def fit(values: Floats, allowed: NDArray[np.bool_], folds: np.ndarray) -> Fit:
    """`allowed` [rows, classes] marks each row's right answers. Class 0 stands for no taught sound.

    The last of the FOLDS + 1 fits, which are made side by side, leaves nothing out.
    """
    classes = allowed.argmax(axis=1)
    counts = np.bincount(classes)
    weight = (np.where(classes, SOUND_WEIGHT, 1) / counts[classes]).astype(np.float32)
    mean = np.average(values, axis=0, weights=weight)
    centred = values - mean
    spread = centred * np.sqrt(weight / weight.sum())[:, None]
    variances, directions = np.linalg.eigh(spread.T @ spread)
    scale = np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-12)
    whitening = (directions / scale)[:, -COMPONENTS:]
    inputs = np.column_stack([centred @ whitening, np.full(len(values), 3, np.float32)])

    used = weight * (folds != np.arange(FOLDS + 1)[:, None])  # [fits, rows]
    right = np.ascontiguousarray(allowed.T[:, None], np.float32)  # [classes, 1, rows]
    shape = (len(counts), FOLDS + 1, len(values))
    weights = velocity = np.zeros((shape[0] * shape[1], inputs.shape[1]), np.float32)
    rate = 2 / weight.sum()
    for _ in range(STEPS):  # Nesterov's method; whitening makes one rate fit every direction
        ahead = weights + 0.9 * velocity
        shares = softmax((ahead @ inputs.T).reshape(shape))
        targets = shares * right
        errors = (shares - targets / targets.sum(axis=0)) * used
        gradient = errors.reshape(len(ahead), -1) @ inputs + PENALTY * ahead
        velocity = 0.9 * velocity - rate * gradient
        weights = weights + velocity

    shares = softmax((weights @ inputs.T).reshape(shape))
    final = weights.reshape(*shape[:2], -1)[:, FOLDS].T
    matrix = whitening @ final[:-1]
    return Fit(matrix, 3 * final[-1] - mean @ matrix, shares[:, folds, np.arange(len(values))].T)
