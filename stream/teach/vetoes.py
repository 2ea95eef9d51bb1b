"""Learns where a false alarm lies, as seen from the true examples of the label that it raised."""

import numpy as np

from ...export.taught import Veto
from ...model.audio.frontend import Floats

RANK = 128  # of the directions in which a label's examples vary most, which count for less
SHRINKAGE = 0.5  # of the mean variance, added to every direction's
CONES = 5  # for each false alarm, whose embedding moves as it begins, goes on and fades
WIDTH = 0.55  # the cosine at a cone's edge, as a share of that of the false alarm's own variants


def damping(directions: Floats, labels: np.ndarray) -> Floats:
    """[features, rank], which whitens the ways in which the examples of one label differ.

    Takes [rows, features], and a label's number for each row.
    """
    residuals = directions.copy()
    for label in np.unique(labels):
        residuals[labels == label] -= directions[labels == label].mean(axis=0)
    features = residuals.shape[1]
    rank = min(RANK, features // 2, len(residuals) // 2)
    # A few rounds of subspace iteration find the principal directions.
    basis = np.random.default_rng(0).standard_normal((features, rank), np.float32)
    for _ in range(4):
        basis = np.linalg.qr(residuals.T @ (residuals @ basis))[0]
    projected = residuals @ basis
    variances, rotation = np.linalg.eigh(projected.T @ projected / len(residuals))
    total = np.square(residuals).sum() / len(residuals)
    floor = SHRINKAGE * total / features + 1e-12
    rest = (total - variances.sum()) / (features - rank)
    shares = np.maximum(1 - (rest + floor) / (variances + floor), 0)
    return (basis @ rotation * np.sqrt(shares)).astype(np.float32)


def learn_veto(label: str, false: Floats, true: Floats, damping: Floats) -> Veto:
    """Clusters the false directions [rows, features] by their angles, seen from the true ones."""
    tip = true.mean(axis=0)

    def damped(vectors: Floats) -> Floats:
        return vectors - vectors @ damping @ damping.T

    def unit(vectors: Floats) -> Floats:
        return vectors / np.sqrt((vectors * damped(vectors)).sum(axis=1, keepdims=True) + 1e-12)

    rays = unit(false - tip)
    centres = rays[-1:]
    while len(centres) < CONES:  # each begins at the ray that is farthest from the earlier ones
        farthest = (rays @ damped(centres).T).max(axis=1).argmin()
        centres = np.concatenate([centres, rays[[farthest]]])
    for _ in range(5):
        nearest = (rays @ damped(centres).T).argmax(axis=1)
        centres = unit(np.stack([rays[nearest == one].mean(axis=0) for one in np.unique(nearest)]))
    axes = damped(centres)
    return Veto(label, tip, axes, WIDTH * float(np.median((rays @ axes.T).max(axis=1))))
