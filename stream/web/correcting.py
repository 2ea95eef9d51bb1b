"""Corrections from the page: previews that wait to be applied, and the file that they go to.

The learning is `teach/corrections.py`'s. That is imported at first use, because it is slow to load.
"""

import secrets
import threading
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...export.modelfile import Model, load_model
from ...model.common.errors import MclnnError
from ..history.reader import Filter, History
from ..settings import Settings
from .folder import corrected_model
from .past import as_json, clip_of, find, open_history

if TYPE_CHECKING:
    from ..teach.corrections import Clip, Proposal

KEPT_CLIPS = 2000  # the newest ones, from which a preview chooses those that it tries
WAITING_PREVIEWS = 4  # each holds a model in memory


class Corrector:
    """Makes one preview or change at a time. Its methods block, so call them in a worker thread."""

    def __init__(self) -> None:
        self._busy = threading.Lock()
        self._waiting: dict[str, Proposal] = {}  # by the id of its preview

    def preview(self, settings: Settings, label: str, event_ids: list[str]) -> dict[str, Any]:
        """What would come of teaching that these events were `label`."""
        from ..teach.corrections import Clip, propose

        with self._busy, open_history(settings) as history:
            events = [find(history, one) for one in dict.fromkeys(event_ids)]
            clips = [Clip(clip_of(event), event.label, event.id) for event in events]
            model = _model_in_use(settings)
            return self._keep(propose(model, label, clips, _kept(history)), history)

    def preview_undo(self, settings: Settings, correction_id: str) -> dict[str, Any]:
        from ..teach.corrections import propose_undo

        with self._busy, open_history(settings) as history:
            model = _model_in_use(settings)
            return self._keep(propose_undo(model, correction_id, _kept(history)), history)

    def apply(self, settings: Settings, preview_id: str) -> None:
        """Writes the model of a preview, if it still starts from the one in use."""
        from ..teach.corrections import corrections_of, save

        with self._busy:
            proposal = self._waiting.pop(preview_id, None)
            if not proposal or proposal.start.content != _model_in_use(settings).content:
                raise MclnnError("this preview is out of date, so nothing changed; try again")
            if corrections_of(proposal.model) == corrections_of(load_model(settings.model)):
                # With every correction undone, later versions of the model must not stay hidden.
                _corrected(settings).unlink(missing_ok=True)
            else:
                save(proposal, _corrected(settings))

    def _keep(self, proposal: "Proposal", history: History) -> dict[str, Any]:
        preview_id = secrets.token_hex(8)
        self._waiting[preview_id] = proposal
        self._waiting = dict(list(self._waiting.items())[-WAITING_PREVIEWS:])
        changes = [
            {"event": as_json(event), "before": change.before, "after": change.after}
            for change in proposal.preview.changes
            if (event := history.event(change.id))
        ]
        return asdict(proposal.preview) | {"id": preview_id, "changes": changes}


def listing(settings: Settings) -> dict[str, Any]:
    """The corrections that are in force, newest first."""
    from ..teach.corrections import corrections_of

    corrections = corrections_of(_model_in_use(settings))
    return {
        "corrections": [asdict(one) for one in reversed(corrections)],
        "warning": hidden_change(settings),
    }


def hidden_change(settings: Settings) -> str | None:
    """A warning, if the user's own model file has changed behind its corrected copy."""
    own, corrected = Path(settings.model).expanduser(), _corrected(settings)
    try:
        changed = own.is_file() and own.stat().st_mtime > corrected.stat().st_mtime
    except OSError:
        return None
    if not changed:
        return None
    return (
        f"{own} has changed, but its corrected copy is still in use; "
        f"to take the change and lose the corrections, delete {corrected}"
    )


def _corrected(settings: Settings) -> Path:
    path = corrected_model(settings)
    assert path
    return path


def _model_in_use(settings: Settings) -> Model:
    """Read from the disk, because the listener takes a moment to reload after a correction."""
    corrected = _corrected(settings)
    return load_model(str(corrected) if corrected.exists() else settings.model)


def _kept(history: History) -> "list[Clip]":
    from ..teach.corrections import Clip

    events = history.events(Filter(with_clip=True), newest_first=True, limit=KEPT_CLIPS)
    return [Clip(Path(event.clip), event.label, event.id) for event in events if event.clip]
