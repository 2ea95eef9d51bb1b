"""The routes that correct and teach: a preview first, and then the change that it showed.

The learning is `teach/`'s. That is imported at first use, because it is slow to load.
"""

import logging
import secrets
import threading
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field
from starlette.requests import Request
from starlette.routing import Route

from ...export.modelfile import load_model
from ...model.common.errors import MclnnError, UsageError, explain
from ...model.common.schema import Schema
from ...model.network.architecture import BACKGROUND
from ..controls import Controls
from ..history import edits
from ..history.filters import Filter
from ..history.reader import History
from ..history.records import StoredEvent
from .answers import Json, get, post
from .commands import reload_or_revert
from .live import LiveFeed
from .past import as_json, clip_of, find, open_history, show_edits
from .takes import MOST_TAKES, Takes

if TYPE_CHECKING:
    from ..teach.corrector import Corrector
    from ..teach.examples import Example
    from ..teach.proposals import Proposal

log = logging.getLogger("mclnn")

MOST_EVENTS = 50  # in one lesson
KEPT_CLIPS = 2000  # the newest ones, from which a preview chooses those that it tries
WAITING_PREVIEWS = 4  # each holds a model in memory


class TakePart(Schema):
    """`start` and `end` are seconds into the take."""

    id: str
    start: float = Field(0.0, ge=0, le=3600)
    end: float = Field(3600.0, ge=0, le=3600)


class PreviewRequest(Schema):
    """Either `label` with `events` or `takes`, or else `undo`."""

    label: str = ""
    events: list[str] = Field([], max_length=MOST_EVENTS)
    takes: list[TakePart] = Field([], max_length=MOST_TAKES)
    undo: str = ""


class ApplyRequest(Schema):
    preview: str


class RenameRequest(Schema):
    """A `label` of None gives the events back the one that was heard."""

    events: list[str]
    label: str | None


class CorrectionRoutes:
    """`changing` is held while the model or the settings are being changed."""

    def __init__(
        self, live: LiveFeed, controls: Controls, takes: Takes, changing: threading.Lock
    ) -> None:
        self._live, self._controls, self._takes, self._changing = live, controls, takes, changing
        self._waiting: dict[str, Proposal] = {}  # by the id of its preview
        # For each model of the settings: the label that its lessons last gave each event.
        self._marked: dict[str, dict[str, str]] = {}

    def routes(self) -> list[Route]:
        return [
            get("/api/corrections", lambda _: self._listing()),
            post("/api/corrections", ApplyRequest, self._apply),
            post("/api/previews", PreviewRequest, self._preview),
            post("/api/names", RenameRequest, self._rename),
        ]

    def follow_model(self) -> None:
        """Marks the history's events as the model's lessons have them, whoever changed those."""

        def mark() -> None:
            try:
                with self._changing:
                    self._mark_events(self._corrector())
            except MclnnError as error:
                log.warning("the corrections do not show in the history: %s", explain(error))

        if self._live.setup.description.taught or any(self._marked.values()):
            threading.Thread(target=mark, name="corrections", daemon=True).start()

    def _corrector(self) -> "Corrector":
        from ..teach.corrector import Corrector

        return Corrector(self._live.setup.settings)

    def _label_meant(self, typed: str) -> str:
        from ..teach.proposals import label_meant

        setup = self._live.setup
        return label_meant(load_model(str(setup.model_path or setup.settings.model)), typed)

    def _open(self) -> History:
        return open_history(self._live.setup.settings)

    def _listing(self) -> Json:
        """The corrections that are in force, newest first."""
        corrector = self._corrector()
        with self._open() as history:
            corrections = [
                {
                    "id": note.id,
                    "label": note.label,
                    "mistaken": note.mistaken,
                    "examples": note.count,
                    "made": note.made,
                    "origins": note.origins,
                    "events": [as_json(one) for one in map(history.event, note.event_ids) if one],
                }
                for note in reversed(corrector.lessons())
            ]
        return {"corrections": corrections, "warning": corrector.warning()}

    def _preview(self, _: Request, body: PreviewRequest) -> Json:
        from ..teach.examples import Example

        teaching = (body.label, body.events or body.takes)
        if any(teaching) if body.undo else not all(teaching):
            raise UsageError("give a `label` with `events` or `takes`, or else `undo`")
        with self._changing, self._open() as history:
            corrector = self._corrector()
            newest = history.events(Filter(with_clip=True), newest_first=True, limit=KEPT_CLIPS)
            kept = [event for event in newest if event.clip]
            if body.undo:
                proposal = corrector.propose_undo(body.undo, map(_example, kept))
            else:
                events = {one: find(history, one) for one in body.events}
                label = self._label_meant(body.label)
                for event in _only_renamed(kept, label, corrector)[: MOST_EVENTS - len(events)]:
                    events[event.id] = event
                examples = list(map(_example, events.values()))
                for part in body.takes:
                    take = self._takes.find(part.id)
                    examples.append(Example(take.between(part.start, part.end), take.rate))
                others = (_example(event) for event in kept if event.id not in events)
                proposal = corrector.propose(label, examples, others)
            return self._hold(proposal, history)

    def _hold(self, proposal: "Proposal", history: History) -> Json:
        preview, preview_id = asdict(proposal.preview), secrets.token_hex(8)
        self._waiting[preview_id] = proposal
        self._waiting = dict(list(self._waiting.items())[-WAITING_PREVIEWS:])
        changes = [
            {"event": as_json(event), "before": change["before"], "after": change["after"]}
            for change in preview["changes"]
            if (event := history.event(change["event_id"]))
        ]
        label = preview.pop("lesson")["label"]
        return preview | {"id": preview_id, "label": label, "changes": changes}

    def _apply(self, _: Request, body: ApplyRequest) -> Json:
        """Answers once the listener uses the changed model."""
        with self._changing:
            if not (proposal := self._waiting.get(body.preview)):
                raise MclnnError("this preview is out of date, so nothing changed; try again")
            corrector = self._corrector()
            self._mark_events(corrector)
            reload_or_revert(self._controls, corrector.apply(proposal))
            del self._waiting[body.preview]
            changed = self._mark_events(self._corrector())
        return self._listing() | {"changed": changed}

    def _rename(self, _: Request, body: RenameRequest) -> Json:
        """Changes the history alone, for a sound that cannot be taught yet."""
        with self._changing, self._open() as history:
            corrector = self._corrector()
            label = None if body.label is None else self._label_meant(body.label)
            events = [find(history, one) for one in body.events]
            if _taught_labels(corrector).keys() & set(body.events):
                raise MclnnError("the model was taught from this event; undo that correction first")
            edits.relabel(
                history.path,
                {one.id: None if label == (one.heard_as or one.label) else label for one in events},
            )
        show_edits(self._live)
        return {"label": label}

    def _mark_events(self, corrector: "Corrector") -> list[str]:
        """Writes into the history what the lessons have changed. Gives those events' ids."""
        settings = self._live.setup.settings
        before, after = self._marked.get(settings.model, {}), _taught_labels(corrector)
        changes = {id: after.get(id) for id in before | after if before.get(id) != after.get(id)}
        if changes:
            edits.relabel(Path(settings.history.file).expanduser(), changes)
            show_edits(self._live)
        self._marked[settings.model] = after
        return list(changes)


def _taught_labels(corrector: "Corrector") -> dict[str, str]:
    """By the id of each event that a lesson was made from."""
    return {id: note.label for note in corrector.lessons() for id in note.event_ids}


def _only_renamed(
    events: list[StoredEvent], label: str, corrector: "Corrector"
) -> list[StoredEvent]:
    """Those that were named `label` while there were too few to teach it from."""
    taught = _taught_labels(corrector)
    named = (event for event in events if event.heard_as and event.label == label != BACKGROUND)
    return [event for event in named if event.id not in taught]


def _example(event: StoredEvent) -> "Example":
    from ..teach.examples import Example

    return Example(clip_of(event), announced_as=event.heard_as or event.label, event_id=event.id)
