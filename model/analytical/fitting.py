"""Fits the classifier that listens with a feature set."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from ..audio.frontend import Floats
from .feature import text_of, values_of
from .fitness import PENALTY, Candidate
from .problem import Indices, SearchClips, noise_windows
from .svm import Found, standard_scale

NOISES, NOISE_PASSES = 600, 0.003  # a threshold lets this share of fresh noise windows pass
THRESHOLDS = 0.4, 0.95
BATCH_WINDOWS = 200


def fit(candidate: Candidate, fitness: float, search_clips: SearchClips) -> Found:
    """One SVM for each label against the rest, with Platt's scaling from cross-validation."""
    live, labels = search_clips.live, search_clips.labels
    widths = [values_of([feature], live.windows[:1]).shape[1] for feature in candidate]
    values = _values(candidate, live.windows)
    values = np.where(np.isfinite(values), values, np.nanmedian(values, axis=0))
    # One wild value must not squeeze the others together.
    mean, scale = standard_scale(values.clip(*np.percentile(values, [1, 99], axis=0)), widths)
    z = (values - mean) * scale
    kernel, truths = rbf_kernel(z, gamma=1), live.targets[:, None] == np.arange(len(labels))
    margins = np.zeros(truths.shape)
    for train, test in live.splits():
        weights, biases = _svms(kernel, truths, train)
        margins[test] = kernel[test] @ weights + biases
    platt = LogisticRegression().fit(margins.reshape(-1, 1), truths.ravel())
    weights, biases = _svms(kernel, truths, np.arange(len(z)))
    slope, supports = max(platt.coef_.item(), 1e-3), weights.any(1)
    found = Found(
        features=[text_of(feature) for feature in candidate],
        fitness=round(fitness, 4),
        labels=labels,
        thresholds=[1.0] * len(labels),
        mean=mean.tolist(),
        scale=scale.tolist(),
        biases=(biases * slope + platt.intercept_).tolist(),
        vectors=z[supports].round(4).tolist(),
        weights=(weights[supports] * slope).round(4).tolist(),
    )
    scores, _ = found.classifier()(noise_windows(np.random.default_rng(1), NOISES))
    thresholds = np.quantile(scores.astype(float), 1 - NOISE_PASSES, axis=0).clip(*THRESHOLDS)
    return found.model_copy(update={"thresholds": thresholds.round(2).tolist()})


def _values(candidate: Candidate, windows: Floats) -> np.ndarray:
    batches = np.array_split(windows, len(windows) // BATCH_WINDOWS + 1)
    values = np.concatenate([values_of(list(candidate), batch) for batch in batches]).astype(float)
    return np.where(np.isinf(values), np.nan, values)


def _svms(kernel: np.ndarray, truths: np.ndarray, train: Indices) -> tuple[np.ndarray, np.ndarray]:
    """Weights [windows, labels] and biases, learned from the windows `train`."""
    weights, biases = np.zeros(truths.shape), np.full(truths.shape[1], -1.0)
    rows = kernel[np.ix_(train, train)]
    for label in np.flatnonzero(truths[train].any(0)):
        svm = SVC(C=PENALTY, kernel="precomputed").fit(rows, truths[train, label])
        weights[train[svm.support_], label], biases[label] = svm.dual_coef_[0], svm.intercept_[0]
    return weights, biases
