"""Tests a finished checkpoint on a data set."""

from pathlib import Path

from rich.progress import Progress

from ..common.errors import UsageError
from ..common.text import printable, suggestion
from ..data.datasets import Clip, folds_of
from ..data.selection import collection_clips
from ..presets.preset import Collection
from ..training.checkpoint import Checkpoint
from ..training.material import Material
from .results import Result
from .splits import Split
from .sweeps import Experiment
from .trial import tested


def score(path: Path, data: Path, only: list[str], cache: Path, progress: Progress) -> Result:
    """On the folds `only`; else on the test part of a fixed split; else on every clip."""
    checkpoint = Checkpoint.load(path)
    preset = checkpoint.preset
    names: dict[str, str] = {}
    for trained_on in preset.data.collections:
        names |= trained_on.rename | (trained_on.labels or {})
    collection = Collection(rename=names, variants=1)
    clips = _in_folds(collection_clips(data, collection), only)
    if unknown := sorted({clip.label for clip in clips} - set(checkpoint.labels)):
        progress.console.print(
            printable(f"Left out, as the model lacks them: {', '.join(unknown)}")
        )
    known = [(clip, collection) for clip in clips if clip.label not in unknown]
    made_up = {"synthetic_noises": 1, "restless_noises": 0, "synthetic_music": 0}
    plain = {"rooms": None, "microphones": None} | made_up
    reading = preset.changed({"data": plain}, str(path))
    if preset.segments:
        reading = reading.changed({"segments": {"pitch_shifts": [], "delays": []}}, str(path))
    material = Material(known, data, reading, cache, progress)
    if not (clips := [clip for clip in clips if clip in material.readable]):
        raise UsageError(f"{data} has no readable clip with a label that {path} knows")
    trial = tested(material, checkpoint, Split(" ".join(only) or "test", [], [], clips))
    return Result(Experiment(str(path), preset), [trial], path, material.mel(clips[0], preset))


def _in_folds(clips: list[Clip], only: list[str]) -> list[Clip]:
    folds = folds_of(clips)
    if unknown := [name for name in only if name not in folds]:
        raise UsageError(f"there is no fold '{unknown[0]}'; {suggestion(unknown[0], folds)}")
    chosen = only or [fold for fold in folds if fold == "test"]
    return [clip for clip in clips if not chosen or clip.fold in chosen]
