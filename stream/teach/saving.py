"""The one way to save a taught model: the file, and beside it a private folder of its examples."""

import io
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import soundfile

from ...export.lessons import notes_of
from ...export.modelfile import PRETRAINED, Model, load_model
from ...model.audio.frontend import Floats
from ...model.common.errors import UsageError
from ...model.common.files import MODEL, atomic_write, check_output

SUFFIX = ".examples"
OUR_NAME = re.compile(r"[0-9a-f]{16}\.flac")  # no other file is ever removed


def examples_folder(model_file: Path) -> Path:
    return model_file.with_name(model_file.name + SUFFIX)


def find_audio(name: str, model_files: Iterable[Path]) -> Path | None:
    """An example's file beside one of these models, even if the model was renamed."""
    folders = (folder for file in model_files for folder in file.parent.glob(f"*{SUFFIX}"))
    paths = (folder / f"{name}.flac" for folder in folders)
    return next((path for path in paths if name and os.path.isfile(path)), None)  # noqa: PTH113


def taught_model_at(path: Path) -> Model | None:
    """What a lesson that is written to `path` would replace. Only a taught file may be there."""
    check_output(path, MODEL)
    if path.resolve().parent == PRETRAINED:
        raise UsageError(f"{path} is among the shipped models, which never change; name a new file")
    if not (path.exists() and path.stat().st_size):
        return None
    model = load_model(str(path.absolute()))
    if not (model.description.taught or model.description.built_from):
        raise UsageError(f"{path} is a model that was never taught, so it stays; name a new file")
    return model


def check_nothing_is_lost(path: Path, *models: Model) -> None:
    """Refuses `path` if it holds a lesson that none of `models` has."""
    if there := taught_model_at(path):
        ours = {note.id for model in models for note in notes_of(model)}
        if lost := [note.label for note in notes_of(there) if note.id not in ours]:
            raise UsageError(
                f"{path} has a lesson for '{lost[0]}', which would be lost; "
                "build on that file, or name a new one"
            )


def save(
    model: Model, path: Path, *, start: Model, start_file: Path, audio: Mapping[str, Floats]
) -> None:
    """Writes `model`, which was made from `start`. `audio` holds its new examples, by name.

    Examples come first and leave last, so that a crash never leaves the model without one.
    """
    check_nothing_is_lost(path, start, model)
    folder, rate = examples_folder(path), model.description.front_end.rate
    names = {example.audio for note in notes_of(model) for example in note.examples}
    for name in names:
        if (target := folder / f"{name}.flac").exists():
            continue
        if name in audio:
            soundfile.write(encoded := io.BytesIO(), audio[name], rate, "PCM_24", format="FLAC")
            write_private(target, encoded.getvalue())
        elif earlier := find_audio(name, [start_file]):
            write_private(target, earlier.read_bytes())
    with atomic_write(path, MODEL) as file:
        file.write(model.content)
    remove_examples(path, keep=names)


def write_private(path: Path, content: bytes) -> None:
    with atomic_write(path, private=True) as file:
        file.write(content)


def example_files(model_file: Path) -> list[Path]:
    return [one for one in examples_folder(model_file).glob("*") if OUR_NAME.fullmatch(one.name)]


def remove_examples(model_file: Path, keep: Collection[str] = ()) -> None:
    """The folder goes with its last example."""
    for path in example_files(model_file):
        if path.stem not in keep:
            path.unlink(missing_ok=True)
    with suppress(OSError):
        examples_folder(model_file).rmdir()
