"""What a model file keeps so that it can be taught: notes and embeddings, never audio.

They lie in the file's `training_info`, which no runtime computes with, at 4 or 8 bits a value.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from pydantic import Field, TypeAdapter

from ..model.audio.frontend import Floats
from ..model.common.errors import MclnnError
from ..model.common.schema import Schema
from ..model.devices import Template
from ..model.network.architecture import BACKGROUND
from .graph import proto_of
from .modelfile import Model

ROOM = -1  # the tag of an embedding that holds only the noise around an example
EVENT_ID = re.compile(r"[0-9a-f]{32}")
FOUR_BITS = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.UINT4)

Method = Literal["examples", "device"]


@dataclass(frozen=True)
class Embeddings:
    """For the known sounds, a tag is a label's index. For a lesson, it is an example's number."""

    codes: NDArray[np.uint8]  # [count, features]
    scale: Floats  # [2, features]: each feature's value at code 0, and its step
    tags: NDArray[np.int32]  # [count]

    @classmethod
    def pack(cls, values: Floats, tags: np.ndarray, bits: Literal[4, 8] = 8) -> "Embeddings":
        """Rounds each of `values` [count, features] to that many bits."""
        low, step = values.min(axis=0), np.ptp(values, axis=0) / (2**bits - 1) + 1e-12
        codes = np.round((values - low) / step).astype(np.uint8)
        return cls(codes, np.stack([low, step]).astype(np.float32), tags.astype(np.int32))

    @property
    def values(self) -> Floats:
        """[count, features]"""
        return self.scale[0] + self.scale[1] * self.codes


class ExampleNote(Schema):
    """What a model file says about one example of a lesson."""

    origin: str = ""  # the name of its file or its microphone
    event_id: str = ""  # of the event that it corrects
    audio: str = Field("", pattern=r"^([0-9a-f]{16})?$")  # names its file among the user's examples
    mistaken: list[str] = []  # the labels that are held back for sounds nearly the same
    template: Template | None = None  # its pitches and rhythm, if it is matched as a device
    # Taught devices that mistook it, by their example's `audio`: templates that no longer do.
    stricter: dict[str, Template] = {}


class Note(Schema):
    """What a lesson was about. A lesson for `background` says that its examples are nothing."""

    id: str
    label: str
    made: str | None = None  # ISO 8601; version 1 files did not record it
    method: Method = "examples"
    replaces: list[str] = []  # the built-in labels that give way while the sound is heard
    examples: list[ExampleNote]

    @property
    def event_ids(self) -> list[str]:
        return list(dict.fromkeys(one.event_id for one in self.examples if one.event_id))

    @property
    def origins(self) -> list[str]:
        """The names of its files, and the ids of its events."""
        names = (one.event_id or one.origin for one in self.examples)
        return list(dict.fromkeys(filter(None, names)))

    @property
    def mistaken(self) -> list[str]:
        return sorted({label for example in self.examples for label in example.mistaken})

    @property
    def held_back(self) -> list[str]:
        """Every label that gives way to it."""
        return sorted({*self.replaces, *self.mistaken} - {BACKGROUND})

    @property
    def count(self) -> int:
        """The examples that the user gave. A long false alarm is kept as several pieces."""
        return max(1, len(self.origins)) if self.label == BACKGROUND else len(self.examples)


@dataclass(frozen=True)
class Lesson:
    """One run of mclnn-teach, or one correction, as one base model heard it."""

    note: Note
    embeddings: Embeddings

    def keeping(self, wanted: Callable[[ExampleNote], bool]) -> "Lesson":
        """The lesson with only some of its examples, which may be none."""
        kept = [number for number, one in enumerate(self.note.examples) if wanted(one)]
        old = self.embeddings
        rows = np.isin(old.tags, [ROOM, *kept])
        tags = np.where(old.tags == ROOM, ROOM, np.searchsorted(kept, old.tags)).astype(np.int32)
        note = self.note.model_copy(update={"examples": [self.note.examples[n] for n in kept]})
        return Lesson(note, Embeddings(old.codes[rows], old.scale, tags[rows]))


@dataclass(frozen=True)
class TeachingData:
    """All that the taught part of a model is learned from."""

    known: Embeddings  # of the training data
    lessons: Sequence[Lesson] = ()  # oldest first


def store(proto: onnx.ModelProto, data: TeachingData) -> None:
    """Puts `data` in the file, in place of what it held."""
    del proto.training_info[:]
    graph = proto.training_info.add().initialization
    graph.name = "memory"
    if notes := [lesson.note for lesson in data.lessons]:
        graph.doc_string = TypeAdapter(list[Note]).dump_json(notes).decode()
    for number, embeddings in enumerate([data.known, *(one.embeddings for one in data.lessons)]):
        parts = vars(embeddings)
        if 0 < embeddings.codes.max(initial=0) < 2**4:
            parts = parts | {"codes": embeddings.codes.astype(FOUR_BITS)}
        for part, array in parts.items():
            graph.initializer.append(numpy_helper.from_array(array, f"{part}{number}"))


def recall(model: Model) -> TeachingData:
    """What `store` put in the file, in this release or an earlier one."""
    if not (stored := proto_of(model).training_info):
        raise MclnnError(f"{model.name} cannot be taught; export it from a finished run's best.pt")
    graph = stored[0].initialization
    tensors = {one.name: one for one in graph.initializer}

    def embeddings(number: int) -> Embeddings:
        codes, scale, tags = (
            numpy_helper.to_array(tensors[f"{part}{number}"]) for part in ("codes", "scale", "tags")
        )
        size = model.embedding_size
        return Embeddings(
            codes.astype(np.uint8).reshape(len(tags), size), scale.reshape(2, size), tags
        )

    try:
        if any(map(onnx.external_data_helper.uses_external_data, tensors.values())):
            raise ValueError("it points at other files")
        if graph.doc_string:
            notes = TypeAdapter(list[Note | _Version2Note]).validate_json(graph.doc_string)
            lessons = [
                Lesson(note if isinstance(note, Note) else note.upgraded(), embeddings(number))
                for number, note in enumerate(notes, 1)
            ]
        else:
            lessons = [
                _from_version_1(label, held_back, embeddings(number))
                for number, (label, held_back) in enumerate(model.description.taught.items(), 1)
            ]
        for lesson in lessons:
            tags, examples = {*lesson.embeddings.tags.tolist()} - {ROOM}, lesson.note.examples
            only_matched = lesson.note.method == "device" and not tags
            if not examples or not (only_matched or tags == {*range(len(examples))}):
                raise ValueError("a note does not match its embeddings")
        return TeachingData(embeddings(0), lessons)
    except (KeyError, TypeError, ValueError) as error:
        raise MclnnError(f"{model.name} is damaged: its stored examples cannot be read") from error


def notes_of(model: Model) -> list[Note]:
    """Those of every lesson that the model holds, oldest first."""
    return [lesson.note for lesson in recall(model).lessons] if model.description.taught else []


class _Version2Note(Schema):
    """Version 2 did not say which example came from which file or event."""

    id: str
    label: str
    made: str | None = None
    origins: list[str] = []  # the names of files, or the ids of events
    recordings: int
    replaces: list[str] = []
    mistaken: list[list[str]]  # for each example

    def upgraded(self) -> Note:
        """Examples were in the order of their origins, so each origin gets an even share."""
        examples = []
        for number, mistaken in enumerate(self.mistaken):
            place = number * len(self.origins) // len(self.mistaken)
            origin = self.origins[place] if self.origins else ""
            key = "event_id" if EVENT_ID.fullmatch(origin) else "origin"
            examples.append(ExampleNote.model_validate({key: origin, "mistaken": mistaken}))
        return Note(
            id=self.id, label=self.label, made=self.made, replaces=self.replaces, examples=examples
        )


def _from_version_1(label: str, held_back: list[str], embeddings: Embeddings) -> Lesson:
    """Version 1 had no notes, and one set of embeddings for all the examples of a label."""
    count, nothing = len({*embeddings.tags.tolist()} - {ROOM}), label == BACKGROUND
    note = Note(
        id=hashlib.sha256(embeddings.codes.tobytes()).hexdigest()[:6],
        label=label,
        replaces=[] if nothing else held_back,
        examples=[ExampleNote(mistaken=held_back if nothing else [])] * count,
    )
    return Lesson(note, embeddings)
