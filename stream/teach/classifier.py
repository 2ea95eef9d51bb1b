"""Linear discriminant analysis of embeddings, together with its cross-validation."""

from typing import NamedTuple

import numpy as np

from ...model.audio.frontend import Floats

FOLDS = 5
SHRINKAGE = 1.0  # of the mean variance, added to every direction's
# An embedding's features are far from independent, so the plain logits are much too sure. They are
# scaled until the mean of a typical class leads the nearest other class by this much,
TYPICAL_LEAD = 8.0
SCALES = (0.1, 1.0)  # but by a factor within these limits.


class Fit(NamedTuple):
    """A softmax layer, and how it does on rows that it did not learn from."""

    weights: Floats  # [features, classes]
    bias: Floats
    held_out: Floats  # [rows, classes]: each row's shares, by the fit that left its fold out


def fit(values: Floats, classes: np.ndarray, folds: np.ndarray, untaught: int) -> Fit:
    """Takes [rows, features], and each row's class and fold, both counted from 0.

    The first `untaught` classes set the scale, so that it does not change from lesson to lesson.
    """
    origin = values.mean(axis=0)
    values, members = values - origin, np.eye(classes.max() + 1, dtype=np.float32)[classes]
    products = values.T @ values
    weights, bias, means = _discriminants(products, members.T @ values, members.sum(axis=0))
    logits = np.sort(means[:untaught] @ weights + bias, axis=1)
    scale = np.float32(np.clip(TYPICAL_LEAD / np.median(logits[:, -1] - logits[:, -2]), *SCALES))

    held_out = np.empty_like(members)
    for out in (folds == fold for fold in np.unique(folds)):
        rest = products - values[out].T @ values[out]
        kept = members[~out]
        fold_weights, fold_bias, _ = _discriminants(rest, kept.T @ values[~out], kept.sum(axis=0))
        held_out[out] = _softmax(scale * (values[out] @ fold_weights + fold_bias))
    return Fit(scale * weights, scale * (bias - origin @ weights), held_out)


def _discriminants(products: Floats, sums: Floats, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """Weights, biases and means, from the rows' outer products and each class's sum and count."""
    means = (sums / np.maximum(counts, 1)[:, None]).astype(sums.dtype)
    covariance = (products - means.T @ sums) / counts.sum()
    covariance[np.diag_indices(len(covariance))] += SHRINKAGE * covariance.diagonal().mean() + 1e-9
    weights = np.linalg.solve(covariance, means.T)
    return weights, np.where(counts, -0.5 * (means.T * weights).sum(axis=0), -np.inf), means


def _softmax(logits: np.ndarray) -> Floats:
    shares = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60))  # no subnormals
    return shares / shares.sum(axis=1, keepdims=True)
