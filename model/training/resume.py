"""Takes up the run that a folder holds, if it is the same run."""

from pathlib import Path
from typing import Any

from rich.progress import Progress

from ..common.errors import UsageError
from ..presets.preset import Preset
from .checkpoint import Checkpoint

MAY_CHANGE: dict[str, Any] = {
    "training": {"epochs", "final_epochs"},
    "segments": {"patience"},
    "events": True,
    "roles": {"alerts"},
}


def resumed(
    folder: Path, preset: Preset, labels: list[str], clips: str, progress: Progress
) -> Checkpoint | None:
    if not (folder / "last.pt").exists():
        return None
    checkpoint = Checkpoint.load(folder / "last.pt")
    before, now = (one.model_dump(exclude=MAY_CHANGE) for one in (checkpoint.preset, preset))
    if before != now or checkpoint.labels != labels or checkpoint.training.clips not in (clips, ""):
        raise UsageError(f"{folder} holds a run with other clips or settings; give -o a new folder")
    checkpoint.preset, checkpoint.training.clips = preset, clips
    progress.console.print(f"Resuming after epoch {checkpoint.training.epoch}")
    return checkpoint
