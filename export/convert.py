"""Writes a network out as a streaming graph. Every state's size is derived from its layer.

A live step pays more for starting each operator than for its arithmetic. So whatever is linear is
folded into weights, and features stay in the order in which a masked layer gives them.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from ..model.common.errors import UsageError
from ..model.network import network as net
from ..model.network import normalisation as norm
from ..model.network.architecture import Architecture
from ..model.training.checkpoint import Checkpoint
from .banded import Nodes, masked_sum, windows_of
from .cadences import add_cadences
from .graph import Builder, empty_model, float_value, model_from
from .lessons import Embeddings, TeachingData, store
from .modelfile import Description, Model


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
        logs = _logarithms(builder, architecture, front_end.mels)
        hidden, order = _layers(builder, logs, network)
        order = _head(builder, hidden, order, network)
    proto.graph.input.append(float_value("mel", ["sources", "frames", front_end.mels]))
    proto.graph.output.append(float_value("scores", ["sources", "strides", len(checkpoint.labels)]))
    embedding_size = network.output.in_features
    proto.graph.output.append(float_value("embedding", ["sources", "strides", embedding_size]))
    builder.declare_states()
    if known := checkpoint.known:
        values, labels = _array(known["embeddings"])[:, order], _array(known["labels"])
        store(proto, TeachingData(Embeddings.pack(values, labels, bits=4)))
    description = Description(
        labels=checkpoint.labels,
        thresholds={one: events.thresholds.get(one, events.threshold) for one in checkpoint.labels},
        roles=checkpoint.preset.roles,
        front_end=front_end,
        output=architecture.output,
        stride_frames=architecture.stride_frames,
        pooled_strides=architecture.pooled_frames,
        ring_frames=architecture.context_frames + architecture.segment_frames,
    )
    return model_from(proto, name, add_cadences(proto.graph, description))


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _logarithms(builder: Builder, architecture: Architecture, mels: int) -> str:
    """`Network.normalise` up to its last, linear step, as [sources, inputs, frames, mels].

    The inputs are each band's level, and its recent mean. Both are taken against the peak, and
    both have `LEVEL_OFFSET` added. `_input_mix` makes the network's inputs of them.
    """
    op, gain = builder.op, math.exp(norm.LEVEL_OFFSET)  # log(x) + offset is log(x * gain)
    rounding = norm.ROUNDING_POWER
    power = op("Shrink", op("Unsqueeze", "mel", [1]), lambd=rounding, bias=rounding)
    totals = op("MatMul", power, np.full((mels, 1), gain**-4))
    totals = builder.after_past(totals, "levels", [1, architecture.peak_frames - 1, 1], 2)
    peak = op("MaxPool", totals, kernel_shape=[architecture.peak_frames, 1])
    scale = op("Pow", op("Max", peak, (norm.MIN_PEAK / gain) ** 4), -0.25)
    inputs = [op("Sqrt", op("Sqrt", power))]
    if architecture.deltas:
        roots = builder.after_past(inputs[0], "bands", [1, architecture.mean_frames - 1, mels], 2)
        inputs.append(op("AveragePool", roots, kernel_shape=[architecture.mean_frames, 1]))
    return op("Log", op("Add", op("Mul", builder.concat(inputs, 1), scale), norm.FLOOR * gain))


def _input_mix(architecture: Architecture) -> np.ndarray:
    """[inputs, logarithms]: the level is the first, and the contrast is their scaled difference."""
    size = architecture.inputs_per_band
    return np.array([[1, 0], [norm.CONTRAST_SCALE, -norm.CONTRAST_SCALE]])[:size, :size]


def _folded(block: net.ActivatedLayer) -> tuple[np.ndarray, np.ndarray]:
    """The gain and the bias of each node, once batch norm is folded in."""
    bias, batch = block.layer.bias, block.norm
    if batch is None or batch.running_mean is None or batch.running_var is None:
        return np.ones(len(bias), np.float32), _array(bias)
    gain = batch.weight / torch.sqrt(batch.running_var + batch.eps)
    return _array(gain), _array(batch.bias - batch.running_mean * gain)


def _activated(builder: Builder, value: str, activation: nn.Module, index: Any = ...) -> str:
    """`index` lays PReLU's slopes out as the nodes lie in `value`."""
    if isinstance(activation, nn.PReLU):
        return builder.op("PRelu", value, _array(activation.weight)[index])
    return builder.op("Relu", value)


def _in_own_order(builder: Builder, value: str, order: Nodes) -> str:
    """Puts the features of [sources, frames, features] back in the network's order."""
    if (order == np.arange(len(order))).all():
        return value
    return builder.op("Gather", value, np.argsort(order), axis=2)


def _layers(builder: Builder, value: str, network: net.Network) -> tuple[str, Nodes]:
    """`Network.hidden`, as [sources, strides, features], and the order of those features.

    Shared layers work on an image [sources, channels, frames, bands], the others on vectors.
    """
    op, architecture = builder.op, network.architecture

    def as_vectors(image: str, axes: tuple[int, ...] = (0, 2, 3, 1)) -> str:
        return op("Reshape", op("Transpose", image, perm=axes), [0, 0, -1])

    mix: np.ndarray | None = _input_mix(architecture)
    if network.z_score or not architecture.layers[0].shared:  # no convolution to fold it into
        value, mix = op("Conv", value, _input_mix(architecture)[..., None, None]), None
    is_image = architecture.layers[0].mask == "bands"
    if not is_image:
        value = as_vectors(value, (0, 2, 1, 3))
    if z_score := network.z_score:
        value, is_image = as_vectors(value) if is_image else value, False
        value = op("Div", op("Sub", value, _array(z_score.mean)), _array(z_score.spread))
    order, early = np.arange(0), []
    for number, block in enumerate(network.blocks, 1):
        assert isinstance(block, net.ActivatedLayer)
        layer, state = block.layer, f"layer{number}"
        value = _in_own_order(builder, value, order)
        if layer.spec.shared:
            if not is_image:
                split = op("Reshape", value, [0, 0, layer.bands, layer.channels])
                value = op("Transpose", split, perm=[0, 3, 1, 2])
            value = _shared_layer(builder, value, block, state, mix if number == 1 else None)
            order = np.arange(layer.out_bands * layer.spec.nodes)
            if count := layer.spec.pooled_nodes:
                nodes = as_vectors(builder.slice(value, 1, 0, count))
                early.append(op("Mul", nodes, net.EARLY_GAIN))
        else:
            value = as_vectors(value) if is_image else value
            value, order = _masked_layer(builder, value, block, state)
        is_image = layer.spec.shared
    hidden = builder.concat([as_vectors(value) if is_image else value, *early], 2)
    return hidden, np.concatenate([order, np.arange(len(order), network.features)])


def _shared_layer(
    builder: Builder, image: str, block: net.ActivatedLayer, state: str, mix: np.ndarray | None
) -> str:
    """One convolution. With a `mix`, the layer's real input is `mix` times the image's channels."""
    layer, spec = block.layer, block.layer.spec
    gain, bias = _folded(block)
    weights = _array(layer.weight) * gain[:, None, None, None]
    if spec.residual:  # a residual link is one more weight, on the newest frame
        weights[:, :, -1, spec.bandwidth // 2] += np.eye(spec.nodes)
    if mix is not None:
        weights = np.einsum("nitb,ij->njtb", weights, mix)
    frames = builder.after_past(image, state, [layer.channels, spec.past_frames, layer.bands], 2)
    strides, pads = [spec.stride, spec.bandwidth - spec.overlap], [0, spec.bandwidth // 2] * 2
    summed = builder.op("Conv", frames, weights, bias, strides=strides, pads=pads)
    return _activated(builder, summed, block.activation, np.s_[:, None, None])


def _masked_layer(
    builder: Builder, value: str, block: net.ActivatedLayer, state: str
) -> tuple[str, Nodes]:
    layer, spec = block.layer, block.layer.spec
    gain, bias = _folded(block)
    frames = builder.after_past(value, state, [spec.past_frames, layer.features], 1)
    weights, mask = _array(layer.masked_weights()) * gain, _array(layer.mask)
    summed, order = masked_sum(builder, frames, weights, mask, spec.stride)
    if spec.residual:
        summed = builder.op("Add", _in_own_order(builder, summed, order), value)
        order = np.arange(len(order))
    summed = builder.op("Add", summed, bias[order])
    return _activated(builder, summed, block.activation, order), order


def _linear(builder: Builder, value: str, order: Nodes, layer: nn.Linear) -> str:
    product = builder.op("MatMul", value, _array(layer.weight).T[order])
    return builder.op("Add", product, _array(layer.bias))


def _head(builder: Builder, hidden: str, order: Nodes, network: net.Network) -> Nodes:
    """Pooling, the dense layers and the scores. Gives the order of the embedding's features."""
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
    copies = sum(size if kind == "flatten" else 1 for kind in architecture.pooling)
    order = (np.arange(copies)[:, None] * len(order) + order).ravel()
    for module in network.dense:
        if isinstance(module, nn.Linear):
            value, order = _linear(builder, value, order, module), np.arange(module.out_features)
        else:
            value = _activated(builder, value, module)
    builder.graph.node[-1].output[0] = "embedding"
    logits = _linear(builder, "embedding", order, network.output)
    op(architecture.output.capitalize(), logits, name="scores")
    return order
