"""What a model file remembers so that it can be taught: embeddings, never audio.

They lie in the file's `training_info`, which no runtime computes with, at one byte a value.
"""

from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from ..model.audio.frontend import Floats
from ..model.common.errors import MclnnError
from .graph import proto_of
from .modelfile import Model

ROOM = -1  # the tag of an embedding that holds only the noise around an example


@dataclass(frozen=True)
class Embeddings:
    """For the known sounds, a tag is a label's index. For a lesson, it is an example's number."""

    codes: NDArray[np.uint8]  # [count, features]
    scale: Floats  # [2, features]: each feature's value at code 0, and its step
    tags: NDArray[np.int32]

    @classmethod
    def pack(cls, values: Floats, tags: np.ndarray) -> "Embeddings":
        low, step = values.min(axis=0), np.ptp(values, axis=0) / 255 + 1e-12
        codes = np.round((values - low) / step).astype(np.uint8)
        return cls(codes, np.stack([low, step]).astype(np.float32), tags.astype(np.int32))

    @property
    def values(self) -> Floats:
        return self.scale[0] + self.scale[1] * self.codes


@dataclass(frozen=True)
class Memory:
    known: Embeddings  # of the training data
    lessons: dict[str, Embeddings]


def store(proto: onnx.ModelProto, memory: Memory) -> None:
    """The lessons go in their order, which must be that of the description's `taught`."""
    del proto.training_info[:]
    graph = proto.training_info.add().initialization
    graph.name = "memory"
    for number, embeddings in enumerate([memory.known, *memory.lessons.values()]):
        for part, array in vars(embeddings).items():
            graph.initializer.append(numpy_helper.from_array(array, f"{part}{number}"))


def recall(model: Model) -> Memory:
    if not (stored := proto_of(model).training_info):
        raise MclnnError(f"{model.name} cannot be taught; export it from a finished run's best.pt")
    tensors = {one.name: one for one in stored[0].initialization.initializer}
    taught, size = model.description.taught, model.embedding_size
    try:
        if any(map(onnx.external_data_helper.uses_external_data, tensors.values())):
            raise ValueError("it points at other files")
        sets = []
        for number in range(len(taught) + 1):
            codes, scale, tags = (
                numpy_helper.to_array(tensors[f"{part}{number}"])
                for part in ("codes", "scale", "tags")
            )
            sets.append(Embeddings(codes.reshape(len(tags), size), scale.reshape(2, size), tags))
    except (KeyError, TypeError, ValueError) as error:
        raise MclnnError(f"{model.name} is damaged: its stored examples cannot be read") from error
    return Memory(sets[0], dict(zip(taught, sets[1:], strict=True)))
