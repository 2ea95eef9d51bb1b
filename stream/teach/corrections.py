"""The names that `web/correcting.py` still uses. It moves to `corrector.Corrector`."""

from pathlib import Path

from ...export.lessons import notes_of as corrections_of
from . import saving
from .examples import Example
from .proposals import Proposal, propose, propose_undo

__all__ = ["Clip", "Proposal", "corrections_of", "propose", "propose_undo", "save"]


def Clip(path: Path, label: str | None = None, id: str = "") -> Example:
    return Example(path, None, label, id)


def save(proposal: Proposal, path: Path) -> None:
    saving.save(proposal.model, path, start=proposal.start, start_file=path, audio=proposal.audio)
