"""Writes a network out as a streaming graph. Every state's size is derived from its layer."""

import numpy as np
import torch
from torch import nn

from ..model.common.errors import UsageError
from ..model.network import network as net
from ..model.network import normalisation as norm
from ..model.network.architecture import Architecture
from ..model.training.checkpoint import Checkpoint
from .banded import masked_sum, windows_of
from .graph import Builder, empty_model, float_value, model_from
from .lessons import Embeddings, Memory, store
from .modelfile import NEXT, Description, Model


def convert(checkpoint: Checkpoint, name: str = "model") -> Model:
    network, front_end = checkpoint.network.eval(), checkpoint.preset.front_end
    architecture, events = network.architecture, checkpoint.preset.events
    if architecture.local:
        raise UsageError("a local layer cannot stream; set local = false in it, and train again")
    if architecture.normalisation == "clip":
        raise UsageError(
            "this network measures levels against a whole clip, which a stream cannot; set "
            'normalisation = "running" under [network] in the preset, and train again'
        )
    proto = empty_model()
    builder = Builder(proto.graph)
    with torch.no_grad():
        image = _normalised(builder, architecture, front_end.mels)
        hidden = _layers(builder, image, network)
        _head(builder, hidden, network)
    states = builder.states.items()
    proto.graph.input.append(float_value("mel", ["sources", "frames", front_end.mels]))
    proto.graph.input.extend(float_value(state, ["sources", *shape]) for state, shape in states)
    proto.graph.output.extend(
        [
            float_value("scores", ["sources", "strides", len(checkpoint.labels)]),
            float_value("embedding", ["sources", "strides", network.output.in_features]),
            *(float_value(NEXT + state, ["sources", *shape]) for state, shape in states),
        ]
    )
    if known := checkpoint.known:
        embeddings = Embeddings.pack(_array(known["embeddings"]), _array(known["labels"]))
        store(proto, Memory(embeddings, {}))
    description = Description(
        labels=checkpoint.labels,
        thresholds={one: events.thresholds.get(one, events.threshold) for one in checkpoint.labels},
        front_end=front_end,
        output=architecture.output,
        stride_frames=architecture.stride_frames,
        pooled_strides=architecture.pooled_frames,
        ring_frames=architecture.context_frames + architecture.segment_frames,
    )
    return model_from(proto, name, description)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _normalised(builder: Builder, architecture: Architecture, mels: int) -> str:
    """`Network.normalise`, as [sources, inputs, frames, mels]."""
    op = builder.op
    power = op("Relu", op("Sub", op("Unsqueeze", "mel", [1]), norm.ROUNDING_POWER))
    root = op("Sqrt", op("Sqrt", power))
    level = op("Sqrt", op("Sqrt", op("ReduceSum", power, [3])))
    levels = builder.after_past(level, "levels", [1, architecture.peak_frames - 1, 1], 2)
    peak = op(
        "Max", op("MaxPool", levels, kernel_shape=[architecture.peak_frames, 1]), norm.MIN_PEAK
    )
    relative = op("Log", op("Add", op("Div", root, peak), norm.FLOOR))
    inputs = [op("Add", relative, norm.LEVEL_OFFSET)]
    if architecture.deltas:
        roots = builder.after_past(root, "bands", [1, architecture.mean_frames - 1, mels], 2)
        mean = op("AveragePool", roots, kernel_shape=[architecture.mean_frames, 1])
        usual = op("Log", op("Add", op("Div", mean, peak), norm.FLOOR))
        inputs.append(op("Mul", op("Sub", relative, usual), norm.CONTRAST_SCALE))
    return builder.concat(inputs, 1)


def _folded(block: net.Block) -> tuple[np.ndarray, np.ndarray]:
    """The gain and the bias of each node, once batch norm is folded in."""
    bias, batch = block.layer.bias, block.norm
    if batch is None or batch.running_mean is None or batch.running_var is None:
        return np.ones(len(bias), np.float32), _array(bias)
    gain = batch.weight / torch.sqrt(batch.running_var + batch.eps)
    return _array(gain), _array(batch.bias - batch.running_mean * gain)


def _activated(builder: Builder, value: str, activation: nn.Module, *shape: int) -> str:
    if isinstance(activation, nn.PReLU):
        return builder.op("PRelu", value, _array(activation.weight).reshape(-1, *shape))
    return builder.op("Relu", value)


def _layers(builder: Builder, value: str, network: net.Network) -> str:
    """The conditional layers; the result is [sources, strides, features].

    Shared layers work on an image [sources, channels, frames, bands], the others on vectors.
    """
    op = builder.op

    def as_vectors(image: str, order: tuple[int, ...] = (0, 2, 3, 1)) -> str:
        return op("Reshape", op("Transpose", image, perm=order), [0, 0, -1])

    is_image = network.architecture.layers[0].mask == "bands"
    if not is_image:
        value = as_vectors(value, (0, 2, 1, 3))
    if z_score := network.z_score:
        value, is_image = as_vectors(value) if is_image else value, False
        value = op("Div", op("Sub", value, _array(z_score.mean)), _array(z_score.spread))
    for number, block in enumerate(network.blocks, 1):
        assert isinstance(block, net.Block)
        layer, spec, state = block.layer, block.layer.spec, f"layer{number}"
        gain, bias = _folded(block)
        if spec.shared:
            if not is_image:
                split = op("Reshape", value, [0, 0, layer.bands, layer.channels])
                value = op("Transpose", split, perm=[0, 3, 1, 2])
            weights = _array(layer.weight) * gain[:, None, None, None]
            if spec.residual:  # a residual link is one more weight, on the newest frame
                weights[:, :, -1, spec.bandwidth // 2] += np.eye(spec.nodes)
            frames = builder.after_past(
                value, state, [layer.channels, spec.past_frames, layer.bands], 2
            )
            strides = [spec.stride, spec.bandwidth - spec.overlap]
            pads = [0, spec.bandwidth // 2] * 2
            summed = op("Conv", frames, weights, bias, strides=strides, pads=pads)
            value = _activated(builder, summed, block.activation, 1, 1)
        else:
            value = as_vectors(value) if is_image else value
            frames = builder.after_past(value, state, [spec.past_frames, layer.features], 1)
            weights, mask = _array(layer.masked_weights()) * gain, _array(layer.mask)
            summed = masked_sum(builder, frames, weights, mask, spec.stride)
            summed = op("Add", summed, bias)
            summed = op("Add", summed, value) if spec.residual else summed
            value = _activated(builder, summed, block.activation)
        is_image = spec.shared
    return as_vectors(value) if is_image else value


def _linear(builder: Builder, value: str, layer: nn.Linear) -> str:
    return builder.op(
        "Add", builder.op("MatMul", value, _array(layer.weight).T), _array(layer.bias)
    )


def _head(builder: Builder, hidden: str, network: net.Network) -> None:
    op, architecture = builder.op, network.architecture
    frames = builder.after_past(hidden, "pool", [architecture.extra_frames, network.features], 1)
    image = op("Unsqueeze", frames, [1])
    size, pools = architecture.pooled_frames, {"mean": "AveragePool", "max": "MaxPool"}
    pooled = [
        op("Unsqueeze", op("Reshape", windows_of(builder, frames, size, 1), [0, 0, -1]), [1])
        if kind == "flatten"
        else op(pools[kind], image, kernel_shape=[size, 1])
        for kind in architecture.pooling
    ]
    value = op("Squeeze", builder.concat(pooled, 3), [1])
    for module in network.dense:
        if isinstance(module, nn.Linear):
            value = _linear(builder, value, module)
        else:
            value = _activated(builder, value, module)
    logits = _linear(builder, op("Identity", value, name="embedding"), network.output)
    op(architecture.output.capitalize(), logits, name="scores")
