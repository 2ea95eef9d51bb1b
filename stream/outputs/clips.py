"""Saves the clips that the stages cut, and names each in its event's `end`."""

import logging
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, timedelta
from pathlib import Path

from ...model.common.errors import MclnnError
from ..controls import Controls
from ..messages import Clip, Event, Message, NoClip, Ongoing, Scores
from ..settings import Clips
from ..snapshot import Setup
from .clip_store import ClipStore
from .outbox import Outbox, QueuedOutput

log = logging.getLogger("mclnn")

# The loop pauses this long for a clip, which on a sound disk keeps all lines in their order.
PAUSE_SECONDS = 0.05
SAVE_SECONDS = 2.0  # after this, an `end` goes out without its clip
PATIENT_SECONDS = 60.0  # both of them for recordings, where waiting loses no audio
QUEUE_CLIPS = 64


@dataclass
class Saving:
    """A clip on its way to the disk."""

    clip: Clip
    since: float = field(default_factory=time.monotonic)
    done: threading.Event = field(default_factory=threading.Event)
    path: Path | None = None
    failure: NoClip = "disk"

    def end(self) -> Event:
        if path := self.path:
            return replace(self.clip.end, clip=str(path))
        return replace(self.clip.end, no_clip=self.failure)


class ClipSaver(QueuedOutput[Saving]):
    """The hub passes every message through `attach`, before the other outputs get it."""

    name = "clips"

    def __init__(self, settings: Clips, controls: Controls) -> None:
        self._store = ClipStore(Path(settings.folder).expanduser(), settings.quota_mb * 1e6)
        self._controls = controls
        self._held: list[Message | Saving] = []
        self._patient = self._keeps_speech_unasked = False
        self.outbox = Outbox(self.name, self._save, QUEUE_CLIPS)

    def configure(self, setup: Setup) -> None:
        self._patient = not setup.live_sources
        description = setup.description
        hears_speech = any(label in description.labels for label in description.roles.private)
        unasked = not hears_speech and not setup.settings.clips.keep_speech
        if unasked and not self._keeps_speech_unasked:
            log.warning(
                "this model has no label for speech, so clips that hold speech are kept too"
            )
        self._keeps_speech_unasked = unasked

    def attach(self, messages: list[Message]) -> list[Message]:
        """The messages that can go out now, with an `end` in the place of each `Clip`."""
        deadline = time.monotonic() + PAUSE_SECONDS
        for message in messages:
            if not isinstance(message, Clip):
                self._held.append(message)
                continue
            saving = Saving(message)
            self.outbox.put(saving)
            if not message.again:
                self._held.append(saving)
            self._wait(saving, saving.since + PATIENT_SECONDS if self._patient else deadline)
        return self._release(time.monotonic() - SAVE_SECONDS) if self._held else []

    def flush(self, seconds: float) -> list[Message]:
        """All that is still held, after waiting at most `seconds` for the disk."""
        deadline = time.monotonic() + seconds
        for held in self._held:
            if isinstance(held, Saving):
                held.done.wait(max(0, deadline - time.monotonic()))
        return self._release(time.monotonic())

    def _wait(self, saving: Saving, deadline: float) -> None:
        while not self._controls.stopping and (left := deadline - time.monotonic()) > 0:
            if saving.done.wait(min(left, 0.1)):
                return

    def _release(self, overdue: float) -> list[Message]:
        """A slow disk holds back only what must follow an `end`: its label's next event, and its
        source's status and summary. Clips from before `overdue` are waited for no longer.
        """
        ready: list[Message] = []
        held, self._held = self._held, []
        waiting_labels: dict[str, set[str]] = {}
        waiting_sources: set[str] = set()
        for one in held:
            message = one.clip.end if isinstance(one, Saving) else one
            waits = message.source in waiting_sources
            if isinstance(one, Saving):
                waits |= not one.done.is_set() and one.since > overdue
            if isinstance(message, Event | Ongoing):
                waits |= message.label in waiting_labels.get(message.source, ())
                if waits:
                    waiting_labels.setdefault(message.source, set()).add(message.label)
            elif message.source in waiting_labels and not isinstance(message, Scores):
                waits = True
                waiting_sources.add(message.source)
            if waits:
                self._held.append(one)
            else:
                ready.append(one.end() if isinstance(one, Saving) else one)
        return ready

    def _save(self, saving: Saving) -> None:
        clip, end = saving.clip, saving.clip.end
        onset = end.time - (end.duration or 0)
        began = (end.began or end.clock - timedelta(seconds=end.decided - onset)).astimezone(UTC)
        try:
            saving.path = self._store.save(
                clip.samples, clip.rate, began, end.source, end.label, end.id
            )
        except MclnnError:
            saving.failure = "quota"
            raise
        finally:
            saving.done.set()
            self._controls.wake()
