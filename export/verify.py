"""Holds an exported graph to the network that it came from."""

import numpy as np
import torch

from ..model.audio import synthetic
from ..model.audio.frontend import mel_power
from ..model.common.errors import MclnnError
from ..model.network.network import Network
from .cadences import NETWORK_SCORES
from .graph import float_value, proto_of
from .modelfile import Model
from .runtime import open_session, ort

TOLERANCE = 1e-4


def verify(model: Model, network: Network) -> float:
    """Streams two sources in uneven steps, and gives the largest difference in a score."""
    description = model.description
    strides = 2 * description.ring_frames // description.stride_frames + 8
    length = strides * description.stride_samples
    clips = [synthetic.trial_signal(seed, length, description.front_end.rate) for seed in (0, 1)]
    mel = np.stack([mel_power(clip, description.front_end) for clip in clips])
    states = [np.zeros((2, *shape), np.float32) for shape in model.state_shapes.values()]
    session, streamed = _network_alone(model), []
    for frames in np.split(mel, np.array([1, 2, 5, strides - 1]) * description.stride_frames, 1):
        inputs = dict(zip(["mel", *model.state_shapes], [frames, *states], strict=True))
        scores, _, *states = session.run(None, inputs)
        streamed.append(scores)
    with torch.no_grad():
        expected = network.scores(torch.from_numpy(mel)).numpy()
    difference = float(np.abs(np.concatenate(streamed, axis=1) - expected).max())
    if not difference <= TOLERANCE:
        raise MclnnError(
            f"the exported scores differ from the checkpoint's by {difference:.2g} (the limit is "
            f"{TOLERANCE:g}), so nothing was written; if training diverged, lower learning_rate"
        )
    return difference


def _network_alone(model: Model) -> ort.InferenceSession:
    """The model, with the network's own scores in the place of those that the cadences changed."""
    proto = proto_of(model)
    if any(NETWORK_SCORES in node.output for node in proto.graph.node):
        proto.graph.output[0].CopyFrom(
            float_value(NETWORK_SCORES, ["sources", "strides", "labels"])
        )
    return open_session(proto.SerializeToString())
