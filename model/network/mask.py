"""The binary masks that decide which features a node sees. Each is [features, nodes]."""

import numpy as np
from numpy.typing import NDArray


def paper_mask(features: int, nodes: int, *, bandwidth: int, overlap: int) -> NDArray[np.bool_]:
    """Eq. 5: runs of `bandwidth` ones at even distances, laid down column by column."""
    starts = np.arange(0, features * nodes, features + bandwidth - overlap)
    ones = (starts[:, None] + np.arange(bandwidth)).ravel()
    mask = np.zeros(features * nodes, bool)
    mask[ones[ones < mask.size]] = True
    return mask.reshape(nodes, features).T


def band_mask(
    bands: int, channels: int, nodes: int, *, bandwidth: int, overlap: int
) -> NDArray[np.bool_]:
    """Groups of `nodes` nodes, each group seeing all channels of `bandwidth` adjacent bands."""
    centres = np.arange(0, bands, bandwidth - overlap)
    seen = np.abs(np.arange(bands)[:, None] - centres) <= bandwidth // 2
    return seen.repeat(channels, axis=0).repeat(nodes, axis=1)
