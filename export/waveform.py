"""A model with its front end inside the graph, so that it runs with ONNX Runtime alone."""

import json
import math
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from ..model.audio import synthetic
from ..model.audio.frontend import window_and_filters
from ..model.common.errors import MclnnError
from ..model.common.files import Kind
from .graph import Builder, float_value, proto_of
from .modelfile import NEXT, Description, Model
from .runtime import open_session

METADATA_KEY = "mclnn_waveform"
TOLERANCE = 1e-3
EARLIER_SAMPLES = "earlier_samples"  # the state of the front end


def _is_waveform_model(path: Path) -> bool:
    model = onnx.load(path, format="protobuf", load_external_data=False)
    return any(entry.key == METADATA_KEY for entry in model.metadata_props)


WAVEFORM_MODEL = Kind("a model from mclnn-export --waveform", _is_waveform_model)


def waveform_file(model: Model) -> bytes:
    """The content of a file that takes `samples` and one `state`. See docs/waveform.md.

    It holds the graph alone, with none of the lessons or known sounds that teaching needs.
    """
    description, whole = model.description, proto_of(model)
    proto = onnx.ModelProto(
        ir_version=whole.ir_version, opset_import=whole.opset_import, producer_name="mclnn"
    )
    graph, builder = proto.graph, Builder(proto.graph, "waveform_")
    graph.name = whole.graph.name
    shapes = dict(model.state_shapes)
    if overlap := description.front_end.overlap_samples:
        shapes[EARLIER_SAMPLES] = (overlap,)
    size = 0
    for name, shape in shapes.items():
        part = builder.slice("state", 1, size, size := size + math.prod(shape))
        builder.op("Reshape", part, [0, *shape], name=name)
    _front_end(builder, description)
    graph.node.extend(whole.graph.node)
    used = {name for node in whole.graph.node for name in node.input}
    graph.initializer.extend(one for one in whole.graph.initializer if one.name in used)
    flat = [builder.op("Flatten", NEXT + name) for name in shapes]
    builder.op("Concat", *flat, axis=1, name=NEXT + "state")
    graph.input.append(float_value("samples", ["sources", "samples"]))
    graph.input.append(float_value("state", ["sources", size]))
    graph.output.extend([*whole.graph.output[:2], float_value(NEXT + "state", ["sources", size])])
    about = {
        "version": 1,
        "rate": description.front_end.rate,
        "stride_samples": description.stride_samples,
        "labels": description.labels,
        "thresholds": description.thresholds,
        "names": {label: description.about(label).name for label in description.labels},
    }
    helper.set_model_props(proto, {METADATA_KEY: json.dumps(about)})
    return proto.SerializeToString()


def _front_end(builder: Builder, description: Description) -> None:
    """From `samples` to `mel`. The Fourier transform is a convolution, which any runtime has."""
    op, front_end = builder.op, description.front_end
    window, filters = window_and_filters(front_end)
    size, bins = len(window), len(filters)
    turns = np.outer(np.arange(bins), np.arange(size)) / size
    waves = np.concatenate([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
    # This fails unless the samples are whole strides; any others would shift every later frame.
    strides = op("Reshape", "samples", [0, -1, description.stride_samples])
    samples = builder.after_past(
        op("Flatten", strides), EARLIER_SAMPLES, [front_end.overlap_samples], 1
    )
    kernels = (waves * window / size)[:, None]
    parts = op("Conv", op("Unsqueeze", samples, [1]), kernels, strides=[front_end.hop_samples])
    squares = op("Transpose", op("Mul", parts, parts), perm=[0, 2, 1])
    power = op("Add", builder.slice(squares, 2, 0, bins), builder.slice(squares, 2, bins))
    inputs = [op("MatMul", power, filters), *[power] * description.takes_spectrum]
    op("Concat", *inputs, axis=2, name="mel")


def verify_waveform(content: bytes, model: Model) -> float:
    """Streams two sources in uneven steps, and gives the largest difference from `model`."""
    description, session = model.description, open_session(content)
    strides = 2 * description.ring_frames // description.stride_frames + 8
    length, rate = strides * description.stride_samples, description.front_end.rate
    samples = np.stack([synthetic.trial_signal(seed, length, rate) for seed in (0, 1)])
    state, streamed = np.zeros((2, session.get_inputs()[1].shape[1]), np.float32), []
    for piece in np.split(samples, np.array([1, 2, 5]) * description.stride_samples, axis=1):
        scores, _, state = session.run(None, {"samples": piece.astype(np.float32), "state": state})
        streamed.append(scores)
    inputs = {name: np.zeros((2, *shape), np.float32) for name, shape in model.state_shapes.items()}
    inputs["mel"] = np.stack([description.clip_frames(one) for one in samples])
    [expected] = model.session.run(["scores"], inputs)
    difference = float(np.abs(np.concatenate(streamed, axis=1) - expected).max())
    if not difference <= TOLERANCE:
        raise MclnnError(
            f"the scores from samples differ from the model's own by {difference:.2g} (the limit "
            f"is {TOLERANCE:g}), so nothing was written"
        )
    return difference
