"""Tests a finished checkpoint on a data set."""

from pathlib import Path

from rich.progress import Progress

from ..common.errors import UsageError
from ..common.text import printable
from ..data.selection import collection_clips
from ..presets.preset import Collection, Data
from ..training.checkpoint import Checkpoint
from ..training.material import Material
from .results import Result
from .splits import Split, clips_to_score
from .sweeps import Experiment
from .trial import tested


def score(path: Path, data: Path, only: list[str], cache: Path, progress: Progress) -> Result:
    """Tests the checkpoint at `path` on the clips of `data` whose labels it knows."""
    checkpoint = Checkpoint.load(path)
    preset = checkpoint.preset
    names: dict[str, str] = {}
    for trained_on in preset.data.collections:
        names |= trained_on.rename | (trained_on.labels or {})
    collection = Collection(rename=names, variants=1)
    clips = clips_to_score(collection_clips(data, collection), only)
    if unknown := sorted({clip.label for clip in clips} - set(checkpoint.labels)):
        progress.console.print(
            printable(f"Left out, as the model lacks them: {', '.join(unknown)}")
        )
    known = [(clip, collection) for clip in clips if clip.label not in unknown]
    # Scoring needs none of the rooms and synthetic sounds that training mixed in.
    reading = preset.model_copy(update={"data": Data(synthetic_noises=1)})
    if preset.segments:
        unchanged: dict[str, list[float]] = {"pitch_shifts": [], "delays": [], "warps": []}
        reading = reading.changed({"segments": unchanged}, str(path))
    material = Material(known, data, reading, cache, progress)
    if not (clips := [clip for clip in clips if clip in material.readable]):
        raise UsageError(f"{data} has no readable clip with a label that {path} knows")
    trial = tested(material, checkpoint, Split(" ".join(only) or "test", [], [], clips))
    return Result(Experiment(str(path), preset), [trial], path, material.mel(clips[0], preset))
