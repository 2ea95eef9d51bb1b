"""The paper's training taken literally: every segment alone, through dense masked layers."""

from torch.nn import functional


def dense_segment_logits(network, inputs):
    """What `Network.segment_logits` gives, with nothing shared between segments. No dropout."""
    inputs = network.z_score(inputs) if network.z_score else inputs
    frames = inputs.unfold(1, network.architecture.segment_frames, 1).flatten(0, 1)
    for block in network.blocks:
        weights = block.layer.masked_weights().permute(2, 1, 0)
        frames = block.activation(functional.conv1d(frames, weights, block.layer.bias))
    return network.output(network.dense(frames.mean(2))).unflatten(0, (len(inputs), -1))
