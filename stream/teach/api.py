"""Teaching from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...export.modelfile import Model, load_model, model_path
from ...model.common.errors import MclnnError
from .examples import Example, MethodChoice
from .preview import Preview
from .proposals import propose
from .saving import save, taught_model_at

PathLike = str | os.PathLike[str]
Audio = PathLike | np.ndarray


def teach_sound(
    label: str,
    examples: Audio | Sequence[Audio],
    output: PathLike,
    *,
    rate: float | None = None,
    model: PathLike | None = None,
    method: MethodChoice = "auto",
    force: bool = False,
) -> Preview:
    """Teaches a sound as `mclnn-teach` does, and writes the taught model.

    Args:
        label: the sound's name. "background" says that the examples are a false alarm.
        examples: a file or an array, or a list of them. One is enough for a device, such as a
            doorbell; any other new sound needs three. An array is [samples] or [samples, channels].
        output: the model file to write. Its examples are kept in a private folder beside it.
        rate: of the arrays, in Hz.
        model: the model to build on. By default it is `output` if that exists, or else "default".
        method: "device" or "examples", in place of the automatic choice.
        force: writes even a lesson that failed.

    Returns:
        What was learned, and the warnings about it.

    Raises:
        MclnnError: if the lesson is refused or fails. Nothing is written then.

    Example:
        >>> preview = teach_sound("front_door", "ring.m4a", "home.onnx")
        >>> preview.lesson["method"]
        'device'
    """
    listed = [examples] if isinstance(examples, str | os.PathLike | np.ndarray) else examples
    given = [
        Example(Path(one)) if isinstance(one, str | os.PathLike) else Example(np.asarray(one), rate)
        for one in listed
    ]
    path = Path(output).expanduser()
    start, start_file = model_to_build_on(os.fspath(model) if model else None, path)
    proposal = propose(start, label, given, method=method)
    if proposal.preview.failure and not force:
        raise MclnnError(f"The lesson failed. {proposal.preview.failure}")
    save(proposal.model, path, start=start, start_file=start_file, audio=proposal.audio)
    return proposal.preview


def model_to_build_on(name: str | None, output: Path | None) -> tuple[Model, Path]:
    """The named model; or else the taught one at `output`; or else the default. And its file."""
    there = output and taught_model_at(output)
    if output and there and not name:
        return there, output
    return load_model(name or "default"), model_path(name or "default")
