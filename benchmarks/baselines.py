"""What we compare with. All weights here are random, which costs the same as trained ones."""

from collections.abc import Callable

import numpy as np
import onnx

from mclnn.export.graph import Builder, empty_model, float_value
from mclnn.export.runtime import open_session
from mclnn.model.audio.frontend import Floats
from mclnn.model.presets.preset import load_preset

from .yamnet import PATCH_FRAMES

# MobileNetV1's separable layers (Howard and others, 2017): channels and stride.
MOBILENET = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5]
MOBILENET += [(1024, 2), (1024, 1)]
PAPER = load_preset("esc10-model")


def _weights(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape)


def _finished(proto: onnx.ModelProto, shape: list[int | str], outputs: int) -> onnx.ModelProto:
    proto.graph.input.append(float_value("input", shape))
    proto.graph.output.append(float_value("scores", [shape[0], outputs]))
    return proto


def yamnet_graph() -> bytes:
    """An ONNX file: MobileNetV1 with 521 outputs, on a patch of 96 frames by 64 mels."""
    proto = empty_model()
    op = Builder(proto.graph).op

    def layer(value: str, shape: tuple[int, ...], stride: int = 1, group: int = 1) -> str:
        options = {"strides": [stride] * 2, "pads": [shape[2] // 2] * 4, "group": group}
        return op("Relu", op("Conv", value, _weights(*shape), np.zeros(shape[0]), **options))

    value, before = layer("input", (32, 1, 3, 3), 2), 32
    for channels, stride in MOBILENET:
        value = layer(layer(value, (before, 1, 3, 3), stride, before), (channels, before, 1, 1))
        before = channels
    pooled = op("Flatten", op("GlobalAveragePool", value))
    op("Sigmoid", op("MatMul", pooled, _weights(521, before).T), name="scores")
    return _finished(proto, ["patches", 1, PATCH_FRAMES, 64], 521).SerializeToString()


def plain_design() -> Callable[[Floats], None]:
    """One decision of the paper's ESC-10 network: librosa and dense layers on all q frames."""
    import librosa  # slow to import, and the other baseline does without it

    front_end, frames = PAPER.front_end, PAPER.network.segment_frames
    proto = empty_model()
    op = Builder(proto.graph).op
    value, before, slope = "input", 2 * front_end.mels, np.array([0.25])
    for layer in PAPER.network.layers:
        weights = _weights(layer.nodes, before, layer.window_frames)
        value, before = op("PRelu", op("Conv", value, weights), slope), layer.nodes
    value = op("Flatten", op("GlobalAveragePool", value))
    for nodes in (*PAPER.network.dense, 10):
        value, before = op("PRelu", op("MatMul", value, _weights(nodes, before).T), slope), nodes
    op("Softmax", value, name="scores")
    session = open_session(
        _finished(proto, [1, 2 * front_end.mels, frames], 10).SerializeToString()
    )

    def decide(samples: Floats) -> None:
        mel = librosa.feature.melspectrogram(
            y=samples[: (frames - 1) * front_end.hop_samples],
            sr=front_end.rate,
            n_fft=front_end.window_samples,
            hop_length=front_end.hop_samples,
            n_mels=front_end.mels,
        )
        level = librosa.power_to_db(mel, ref=np.max)
        session.run(None, {"input": np.concatenate([level, librosa.feature.delta(level)])[None]})

    return decide
