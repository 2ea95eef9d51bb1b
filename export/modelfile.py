"""The ONNX file that is the whole model. docs/format.md describes it.

Reading one takes ONNX Runtime alone: importing `onnx` would double the listener's time to start.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..model.audio.frontend import Floats, FrontEnd, mel_and_spectra, mel_frames
from ..model.common.errors import MclnnError, UsageError
from ..model.common.labels import LabelFacts, default_facts
from ..model.common.roles import Roles
from ..model.common.schema import Schema, parse
from .runtime import open_session, ort

FORMAT_VERSION = 3  # version 2 had no `facts`, and version 1 no `roles`
METADATA_KEY = "mclnn"
WAVEFORM_KEY = "mclnn_waveform"  # in its place, in a file that takes samples
MAX_BYTES = 512 << 20
PRETRAINED = Path(__file__).resolve().parent.parent / "model" / "pretrained"
NEXT = "next_"  # the output `next_x` is the next step's input `x`
TAUGHT_COOLDOWN_SECONDS = 5.0  # a taught sound is often a doorbell, where each ring counts


class BuiltFrom(Schema):
    """The model that teaching began with."""

    name: str
    sha256: str
    lessons: list[str] = []  # the ids of those that it already held


class Description(Schema):
    """What a model file says about itself: all that a listener needs besides the graph."""

    version: int = FORMAT_VERSION
    labels: list[str] = Field(min_length=1)
    thresholds: dict[str, float]
    facts: dict[str, LabelFacts] = {}  # read them with `about`
    roles: Roles = Roles()
    front_end: FrontEnd
    takes_spectrum: bool = False  # behind each frame's mel bands, for the taught devices
    output: Literal["sigmoid", "softmax"]
    stride_frames: int = Field(ge=1, le=1_000)
    pooled_strides: int = Field(ge=1, le=10_000)
    ring_frames: int = Field(ge=1, le=100_000)  # q: all the mel frames behind one decision
    taught: dict[str, list[str]] = {}  # by mclnn-teach, each with the labels that it replaces
    added: list[str] = []  # the taught labels that were not built in
    forgotten: list[str] = []  # labels that were taught and then undone; settings may name them
    built_from: BuiltFrom | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sorted(self.thresholds) != sorted(self.labels):
            raise ValueError("each label needs one threshold")
        return self

    def about(self, label: str) -> LabelFacts:
        """The facts of any label, also of one that this model does not have."""
        if label in self.facts:
            return self.facts[label]
        facts = default_facts(label)
        if label in self.added and not facts.alert:
            changes = {"alert": True, "cooldown_seconds": TAUGHT_COOLDOWN_SECONDS}
            return facts.model_copy(update=changes)
        if label in self.labels:
            return facts.model_copy(update={"alert": label in (*self.roles.alerts, *self.added)})
        return facts

    def with_included(self, labels: Iterable[str]) -> list[str]:
        """`labels`, each followed by those of this model that it takes in when settings name it."""
        found = []
        for label in labels:
            found += [label, *(one for one in self.about(label).includes if one in self.labels)]
        return list(dict.fromkeys(found))

    @property
    def alert_labels(self) -> list[str]:
        return [label for label in self.labels if self.about(label).alert]

    @property
    def frame_size(self) -> int:
        """The numbers in one frame of the graph's input. The first ones are the mel bands."""
        return self.front_end.mels + (self.front_end.spectrum_bins if self.takes_spectrum else 0)

    def frames(self, samples: Floats) -> Floats:
        """The graph's input [..., frames, frame_size], for every whole window in `samples`."""
        return (mel_and_spectra if self.takes_spectrum else mel_frames)(samples, self.front_end)

    def clip_frames(self, samples: Floats) -> Floats:
        """The graph's input [frames, frame_size] for a whole clip, framed as `mel_power` does."""
        padding = (self.front_end.overlap_samples, -len(samples) % self.front_end.hop_samples)
        return self.frames(np.pad(samples.astype(np.float32), padding))

    @property
    def stride_samples(self) -> int:
        return self.stride_frames * self.front_end.hop_samples

    @property
    def stride_seconds(self) -> float:
        return self.stride_samples / self.front_end.rate


@dataclass(frozen=True)
class Model:
    """A model file, loaded and ready to run."""

    name: str
    description: Description
    content: bytes = field(repr=False)  # of the file
    session: ort.InferenceSession  # on the CPU; it holds no state, so engines can share it

    @cached_property
    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        """Each state's shape for one source."""
        return {value.name: tuple(value.shape[1:]) for value in self.session.get_inputs()[1:]}

    @cached_property
    def embedding_size(self) -> int:
        return self.session.get_outputs()[1].shape[-1]


def model_path(name: str) -> Path:
    """The file of a shipped model, or `name` itself."""
    shipped = {path.stem: path for path in PRETRAINED.glob("*.onnx")}
    path = shipped.get(name, Path(name).expanduser())
    if not path.is_file():
        names = ", ".join(sorted(shipped))
        raise UsageError(f"there is no model '{name}'; give a file, or one of: {names}")
    return path


def load_model(name: str = "default") -> Model:
    path = model_path(name)
    if path.stat().st_size > MAX_BYTES:
        raise MclnnError(f"{path} is larger than the limit for a model, {MAX_BYTES >> 20} MB")
    content = path.read_bytes()
    metadata: dict[str, str] = {}
    try:
        session = open_session(content)
        metadata = session.get_modelmeta().custom_metadata_map
        values = json.loads(metadata[METADATA_KEY])
        newer = values["version"] > FORMAT_VERSION
    except (MclnnError, KeyError, TypeError, ValueError) as error:
        if WAVEFORM_KEY in metadata:
            raise MclnnError(
                f"{path} is from mclnn-export --waveform, for other programs; "
                "give the model that it was made from"
            ) from None
        raise MclnnError(
            f"{path} is not a model from mclnn-export or mclnn-teach"
            + ("; turn a checkpoint into one with mclnn-export" if path.suffix == ".pt" else "")
        ) from error
    if newer:
        raise MclnnError(f"{path} was written by a newer mclnn; upgrade to read it")
    description = parse(Description, values, path)
    inputs, outputs = session.get_inputs(), session.get_outputs()
    if (
        [value.name for value in (*inputs[:1], *outputs[:2])] != ["mel", "scores", "embedding"]
        or inputs[0].shape[-1:] != [description.frame_size]
        or outputs[0].shape[-1:] != [len(description.labels)]
        or not all(isinstance(size, int) for state in inputs[1:] for size in state.shape[1:])
    ):
        raise MclnnError(f"{path} is damaged: its graph does not match its description")
    return Model(Path(name).name, description, content, session)
