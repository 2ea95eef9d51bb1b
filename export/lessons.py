"""What a model file remembers so that it can be taught: embeddings, never audio.

They lie in the file's `training_info`, which no runtime computes with, at one byte a value.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from pydantic import TypeAdapter

from ..model.audio.frontend import Floats
from ..model.common.errors import MclnnError
from ..model.common.schema import Schema
from ..model.network.architecture import BACKGROUND
from .graph import proto_of
from .modelfile import Model

ROOM = -1  # the tag of an embedding that holds only the noise around an example


@dataclass(frozen=True)
class Embeddings:
    """For the known sounds, a tag is a label's index. For a lesson, it is an example's number."""

    codes: NDArray[np.uint8]  # [count, features]
    scale: Floats  # [2, features]: each feature's value at code 0, and its step
    tags: NDArray[np.int32]  # [count]

    @classmethod
    def pack(cls, values: Floats, tags: np.ndarray) -> "Embeddings":
        """Rounds `values` [count, features] to one byte each."""
        low, step = values.min(axis=0), np.ptp(values, axis=0) / 255 + 1e-12
        codes = np.round((values - low) / step).astype(np.uint8)
        return cls(codes, np.stack([low, step]).astype(np.float32), tags.astype(np.int32))

    @property
    def values(self) -> Floats:
        """[count, features]"""
        return self.scale[0] + self.scale[1] * self.codes


class Note(Schema):
    """What a lesson was about. A lesson for `background` says that its examples are nothing."""

    id: str
    label: str
    made: str | None = None  # ISO 8601; version 1 files did not record it
    origins: list[str] = []  # the names of its files, or the ids of its events
    recordings: int  # how many the user gave; a long background makes several examples
    replaces: list[str] = []  # the built-in labels that give way while the sound is heard
    mistaken: list[list[str]]  # for each example, the labels that it was wrongly announced as


@dataclass(frozen=True)
class Lesson:
    """One run of mclnn-teach, or one correction. It never changes, so undoing it is exact."""

    note: Note
    embeddings: Embeddings

    @property
    def examples(self) -> int:
        return len(self.note.mistaken)


@dataclass(frozen=True)
class Memory:
    """All that the taught part of a model is learned from."""

    known: Embeddings  # of the training data
    lessons: Sequence[Lesson] = ()  # oldest first


def store(proto: onnx.ModelProto, memory: Memory) -> None:
    """Puts `memory` in the file, in place of what it held."""
    del proto.training_info[:]
    graph = proto.training_info.add().initialization
    graph.name = "memory"
    if notes := [lesson.note for lesson in memory.lessons]:
        graph.doc_string = TypeAdapter(list[Note]).dump_json(notes).decode()
    for number, embeddings in enumerate([memory.known, *(x.embeddings for x in memory.lessons)]):
        for part, array in vars(embeddings).items():
            graph.initializer.append(numpy_helper.from_array(array, f"{part}{number}"))


def recall(model: Model) -> Memory:
    """What `store` put in the file."""
    if not (stored := proto_of(model).training_info):
        raise MclnnError(f"{model.name} cannot be taught; export it from a finished run's best.pt")
    graph = stored[0].initialization
    tensors = {one.name: one for one in graph.initializer}

    def embeddings(number: int) -> Embeddings:
        codes, scale, tags = (
            numpy_helper.to_array(tensors[f"{part}{number}"]) for part in ("codes", "scale", "tags")
        )
        size = model.embedding_size
        return Embeddings(codes.reshape(len(tags), size), scale.reshape(2, size), tags)

    try:
        if any(map(onnx.external_data_helper.uses_external_data, tensors.values())):
            raise ValueError("it points at other files")
        if graph.doc_string:
            notes = TypeAdapter(list[Note]).validate_json(graph.doc_string)
            lessons = [Lesson(note, embeddings(number)) for number, note in enumerate(notes, 1)]
        else:
            lessons = [
                _from_version_1(label, held_back, embeddings(number))
                for number, (label, held_back) in enumerate(model.description.taught.items(), 1)
            ]
        for lesson in lessons:
            if {*lesson.embeddings.tags.tolist()} - {ROOM} != {*range(lesson.examples)}:
                raise ValueError("a note does not match its embeddings")
        return Memory(embeddings(0), lessons)
    except (KeyError, TypeError, ValueError) as error:
        raise MclnnError(f"{model.name} is damaged: its stored examples cannot be read") from error


def _from_version_1(label: str, held_back: list[str], embeddings: Embeddings) -> Lesson:
    """Version 1 had no notes, and one set of embeddings for all the examples of a label."""
    count, nothing = len({*embeddings.tags.tolist()} - {ROOM}), label == BACKGROUND
    note = Note(
        id=hashlib.sha256(embeddings.codes.tobytes()).hexdigest()[:6],
        label=label,
        recordings=count,
        replaces=[] if nothing else held_back,
        mistaken=[held_back if nothing else []] * count,
    )
    return Lesson(note, embeddings)
