"""Saves the clips that the stages cut, and names each in its event's `end`."""

import logging
import threading
import time
import zlib
from dataclasses import dataclass, field, replace
from datetime import UTC, timedelta
from pathlib import Path, PurePath

from ...model.common.errors import MclnnError
from ..controls import Controls
from ..history.clip_files import name_part
from ..messages import Event, EventClip, Message, NoClip, Ongoing, Scores
from ..settings import Clips
from ..settings.rules import UNKNOWN_SOUND
from ..snapshot import Setup
from .clip_store import ClipStore
from .outbox import Outbox, QueuedOutput

log = logging.getLogger("mclnn")

# The loop pauses this long for a clip, which on a sound disk keeps all lines in their order.
PAUSE_SECONDS = 0.05
SAVE_SECONDS = 2.0  # after this, an `end` goes out without its clip
PATIENT_SECONDS = 60.0  # both of them for recordings, where waiting loses no audio
QUEUE_CLIPS = 64
RECENT_NAMES = 1_000
KEEPING_SPEECH = "keep_speech = true under [clips] keeps such clips"


@dataclass
class PendingClip:
    """A clip on its way to the disk."""

    clip: EventClip
    of_recording: bool
    since: float = field(default_factory=time.monotonic)
    done: threading.Event = field(default_factory=threading.Event)
    path: Path | None = None
    failure: NoClip = "disk"

    def end(self) -> Event:
        if path := self.path:
            return replace(self.clip.end, clip=str(path))
        return replace(self.clip.end, no_clip=self.failure)


class ClipSaver(QueuedOutput[PendingClip]):
    """The hub passes every message through `attach`, before the other outputs get it."""

    name = "clips"

    def __init__(self, settings: Clips, controls: Controls) -> None:
        self._store = ClipStore(Path(settings.folder).expanduser(), settings.quota_mb * 1e6)
        self._controls = controls
        self._held: list[Message | PendingClip] = []
        self._patient = self._keeps_speech_unasked = False
        self._labels: tuple[list[str], list[str]] = [], []  # all, and the alerts among them
        self._recordings: set[str] = set()  # the sources that are
        self._recent_names: dict[str, str] = {}  # of the latest clips, by their events' ids
        self._ended = self._withheld = 0  # events, and those of them whose clips held speech
        self.outbox = Outbox(self.name, self._save, QUEUE_CLIPS)

    def configure(self, setup: Setup) -> None:
        self._patient = not setup.live_sources
        self._recordings |= {source.name for source in setup.sources if not source.live}
        description = setup.description
        named = [label for alert in setup.settings.alerts for label in alert.labels]
        alerts = [*description.alert_labels, *description.with_included(named)]
        self._labels = [*description.labels, UNKNOWN_SOUND], alerts
        hears_speech = any(label in description.labels for label in description.roles.private)
        unasked = not hears_speech and not setup.settings.clips.keep_speech
        if unasked and not self._keeps_speech_unasked:
            log.warning(
                "this model has no label for speech, so clips that hold speech are kept too"
            )
        self._keeps_speech_unasked = unasked

    def attach(self, messages: list[Message]) -> list[Message]:
        """The messages that can go out now, with an `end` in the place of each `EventClip`."""
        deadline = time.monotonic() + PAUSE_SECONDS
        for message in messages:
            self._count(message)
            if not isinstance(message, EventClip):
                self._held.append(message)
                continue
            pending = PendingClip(message, message.source in self._recordings)
            self.outbox.put(pending)
            if not message.again:
                self._held.append(pending)
            self._wait(pending, pending.since + PATIENT_SECONDS if self._patient else deadline)
        return self._release(time.monotonic() - SAVE_SECONDS) if self._held else []

    def flush(self, seconds: float) -> list[Message]:
        """All that is still held, after waiting at most `seconds` for the disk."""
        deadline = time.monotonic() + seconds
        for held in self._held:
            if isinstance(held, PendingClip):
                held.done.wait(max(0, deadline - time.monotonic()))
        return self._release(time.monotonic())

    def close(self) -> None:
        super().close()
        if self._withheld > (not self._patient):  # a live source's first one was told at once
            log.warning(
                "%d of %d clips were withheld, because speech was heard in them; %s",
                *(self._withheld, self._ended, KEEPING_SPEECH),
            )

    def _count(self, message: Message) -> None:
        if isinstance(message, EventClip):
            self._ended += not message.again
        elif isinstance(message, Event) and message.no_clip == "speech":
            self._ended += 1
            self._withheld += 1
            if self._withheld == 1 and not self._patient:  # a live run may never end
                log.warning(
                    "a clip was withheld, because speech was heard in it; %s", KEEPING_SPEECH
                )

    def _wait(self, pending: PendingClip, deadline: float) -> None:
        while not self._controls.stopping and (left := deadline - time.monotonic()) > 0:
            if pending.done.wait(min(left, 0.1)):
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
            message = one.clip.end if isinstance(one, PendingClip) else one
            waits = message.source in waiting_sources
            if isinstance(one, PendingClip):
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
                ready.append(one.end() if isinstance(one, PendingClip) else one)
        return ready

    def _save(self, pending: PendingClip) -> None:
        clip, names = pending.clip, self._recent_names
        name = names[clip.end.id] = names.get(clip.end.id) or _file_name(pending)
        if len(names) > RECENT_NAMES:
            del names[next(iter(names))]
        try:
            self._store.set_labels(*self._labels)
            pending.path = self._store.save(clip.samples, clip.rate, name, replace=clip.again)
        except MclnnError:
            pending.failure = "quota"
            raise
        finally:
            pending.done.set()
            self._controls.wake()


def _file_name(pending: PendingClip) -> str:
    """A recording's clip has the same name each time that it is heard, wherever its file is."""
    end = pending.clip.end
    source, code = end.source, end.id[:6]
    onset = end.time - (end.duration or 0)
    if pending.of_recording:
        source = PurePath(source).stem
        code = f"{zlib.crc32(pending.clip.samples.tobytes()):08x}"[:6]
    if pending.of_recording and not end.began:
        minutes, seconds = divmod(int(onset), 60)
        when = f"{minutes // 60:02}h{minutes % 60:02}m{seconds:02}s"
    else:
        began = end.began or end.clock - timedelta(seconds=end.decided - onset)
        when = f"{began.astimezone(UTC):%Y%m%dT%H%M%S}Z"
    return f"{when}_{name_part(source)}_{name_part(end.label)}_mclnn-{code}.flac"
