"""Would int8, with static scales, pay? Its cost and its scene F1 against the float model's."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from mclnn.export.cadences import PREFIX
from mclnn.export.graph import model_from, proto_of
from mclnn.export.modelfile import Model, load_model
from mclnn.model.audio.decoder import read_audio
from mclnn.model.audio.frontend import Floats, mel_power
from mclnn.stream.engines.engine import CPU_BATCH_STRIDES, HostEngine
from mclnn.stream.messages import Decisions
from mclnn.stream.settings import Settings, SourceSettings
from mclnn.stream.stages.pipeline import Pipeline
from mclnn.stream.stages.source_stages import Extras

from .cost import USUAL_STRIDES, costs, listening
from .data import fold_clips, hear_scene, make_scene, shared_tool
from .report import machine, row


class Steps(quantization.CalibrationDataReader):
    """Training clips, heard one after another."""

    def __init__(self, model: Model) -> None:
        self._model, self._session = model, model.session
        self._paths = list(fold_clips(1))[::4]
        self._states = [np.zeros((1, *shape), np.float32) for shape in model.state_shapes.values()]

    def get_next(self) -> dict[str, Floats] | None:
        if not self._paths:
            return None
        front_end = self._model.description.front_end
        mel = mel_power(read_audio(self._paths.pop(), front_end.rate), front_end)[None, :192]
        inputs = dict(zip(["mel", *self._model.state_shapes], [mel, *self._states], strict=True))
        self._states = self._session.run(None, inputs)[2:]
        return inputs


def quantised(model: Model, path: Path) -> Model:
    """The cadences stay in floats, and so does the first layer, whose few inputs gain nothing."""
    proto = proto_of(model)
    nodes = proto.graph.node
    first = next(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    floats = [*nodes[: first + 2], *(node for node in nodes if node.name.startswith(PREFIX))]
    quantization.quantize_static(
        proto,
        path,
        Steps(model),
        quantization.QuantFormat.QOperator,
        op_types_to_quantize=["Conv", "Relu"],
        per_channel=True,
        nodes_to_exclude=[node.name for node in floats],
        reduce_range=True,  # without VNNI, full-range products saturate
        activation_type=quantization.QuantType.QUInt8,
    )
    small = model_from(onnx.load(path), model.name, model.description)
    path.write_bytes(small.content)
    return small


def votes_in_steps(model: Model, samples: Floats, strides: int) -> np.ndarray:
    """The votes of a source whose audio comes so many strides at a time."""
    pipeline = Pipeline(model, Settings(provider="cpu"), 1, extras=Extras(decisions=True))
    source, messages = pipeline.join("a", SourceSettings(input="-")), []
    size, rate = strides * model.description.stride_samples, model.description.front_end.rate
    for first in range(0, len(samples), size):
        pipeline.push(source, samples[first : first + size, None], rate)
        messages += pipeline.step()
    return np.concatenate([one.votes for one in messages if isinstance(one, Decisions)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    name = parser.parse_args().model
    machine()
    with tempfile.TemporaryDirectory() as temporary:
        folder, model = Path(temporary), load_model(name)
        models = {"float": model, "int8": quantised(model, folder / "int8.onnx")}
        for sources, strides in ((1, CPU_BATCH_STRIDES), (1, USUAL_STRIDES), (64, USUAL_STRIDES)):
            ms = costs({kind: listening(one, sources, strides) for kind, one in models.items()})
            row(f"{sources} sources, {strides} strides a step", f"{ms['int8'] / ms['float']:.2f}")
        make_scene(folder, 4)
        samples = read_audio(folder / "events.flac", 16_000)[: 600 * 16_000]
        mel = mel_power(samples, model.description.front_end)[None]
        exact, rounded = (HostEngine(one, 1).step([0], mel)[0] for one in models.values())
        row("the largest difference in a score", f"{np.abs(exact - rounded).max():.1g}")
        for kind, one in models.items():
            live, file = (
                votes_in_steps(one, samples, strides) for strides in (1, CPU_BATCH_STRIDES)
            )
            row(f"{kind}, between a file and live steps", f"{np.abs(live - file).max():.1g}")
        for kind, one in (("float", name), ("int8", folder / "int8.onnx")):
            hear_scene(folder, "--model", one)
            row(f"{kind}, on the fold 4 scene", shared_tool("scene").score(folder))


if __name__ == "__main__":
    main()
