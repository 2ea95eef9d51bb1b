"""Untrained networks that between them use every kind of layer."""

from tests.rigs import needs

needs.module("torch")

import torch  # noqa: E402

from mclnn.model.presets.preset import Preset, load_preset  # noqa: E402
from mclnn.model.training.checkpoint import Checkpoint  # noqa: E402

BANDS = {"mask": "bands", "order": 1, "bandwidth": 3, "overlap": 1, "nodes": 4}
PAPER_ESC10 = {
    "layers": [
        {"nodes": 300, "order": 15, "bandwidth": 20, "overlap": -5},
        {"nodes": 200, "order": 15, "bandwidth": 5, "overlap": 3},
    ],
    "extra_frames": 40,
    "pooling": ["mean"],
    "dense": [100, 100],
    "activation": "prelu",
    "batch_norm": False,
    "output": "softmax",
}
MIXED = {
    "layers": [
        BANDS | {"stride": 3},
        BANDS | {"overlap": 2, "residual": True},
        BANDS | {"shared": True, "order": 2, "stride": 2},
        {"mask": "none", "nodes": 12, "order": 0},
    ],
    "extra_frames": 0,
    "activation": "prelu",
    "mean_frames": 1,
}
PRESETS = {
    "live": load_preset("live"),
    "paper": Preset(front_end={"mels": 60}, network=PAPER_ESC10),
    "mixed": Preset(front_end={"mels": 20}, network=MIXED),
}


def untrained(name):
    """With every bias and batch norm statistic moved off its plain starting value."""
    torch.manual_seed(0)
    checkpoint = Checkpoint.untrained(PRESETS[name], ["a", "b", "background"])
    for tensor in checkpoint.network.state_dict().values():
        if tensor.ndim == 1:
            tensor.add_(torch.rand_like(tensor) * 0.3)
    checkpoint.network.eval()
    return checkpoint


def network_of(name, **changes):
    """An untrained checkpoint of a built-in preset, with `changes` to its [network]."""
    torch.manual_seed(0)
    preset = load_preset(name).changed({"network": changes}, name)
    return Checkpoint.untrained(preset, ["a", "b", "c"])
