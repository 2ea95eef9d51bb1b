"""Decides, for one [[alerts]] table, which events and losses are told. It has no thread."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from ....model.common.errors import UsageError
from ....model.common.text import printable, suggestion
from ....model.network.architecture import BACKGROUND
from ...messages import Event, Status
from ...settings import Alert
from ...settings.rules import UNKNOWN_SOUND, find_label
from ...snapshot import Setup
from .digest import Digest
from .notices import Notice, Wording, span
from .severity import severity_of

# While its sound goes on, an event is told again this often.
CRITICAL_REPEAT_SECONDS, REPEAT_SECONDS = 60, 86_400

SourceAndLabel = tuple[str, str]


@dataclass
class OpenEvent:
    """An event that is on, as of the last time that its sound was heard."""

    start: Event
    level_db: float  # the loudest so far, in dBFS
    lasted: float = 0.0  # seconds
    acknowledged: bool = False


class Outage(NamedTuple):
    """An unbroken time in which a source has been lost or silent."""

    status: Status  # the latest
    since: datetime
    since_seconds: float  # the same moment, on the monotonic clock


class Instant(NamedTuple):
    """A moment on two clocks, in seconds: the monotonic one, and that of a source's audio."""

    wall: float
    audio: float

    def seconds_since(self, earlier: "Instant") -> float:
        """A recording's time passes faster than the wall's, and a lost source's stands still."""
        return max(self.wall - earlier.wall, self.audio - earlier.audio)


@dataclass
class RuleMemory:
    """All that a rule keeps across a reload."""

    told_at: dict[SourceAndLabel, Instant] = field(default_factory=dict)
    held_back: Counter[SourceAndLabel] = field(default_factory=Counter)  # since the last notice
    # The recent events that count towards `min_events`, by their ids.
    recent: dict[SourceAndLabel, dict[str, Instant]] = field(default_factory=dict)
    # Events that are on, by id. Those that were told have the length at which they are told again.
    waiting: set[str] = field(default_factory=set)
    repeat_at: dict[str, float] = field(default_factory=dict)
    told_deaf: dict[str, datetime] = field(default_factory=dict)  # each source's, since when
    digest: Digest = field(default_factory=Digest)


def labels_of(alert: Alert, setup: Setup) -> list[str]:
    """The labels that a rule tells of. One that the model lacks is refused."""
    description = setup.description
    if not alert.labels:
        return description.alert_labels
    known = [label for label in description.labels if label != BACKGROUND]
    known += [UNKNOWN_SOUND, *description.forgotten]  # those are taught sounds that were undone
    return description.with_included(_find(alert, "label", name, known) for name in alert.labels)


def _find(alert: Alert, kind: str, name: str, choices: list[str]) -> str:
    choices = list(dict.fromkeys(choices))
    if (found := find_label(name, choices)) is None:
        raise UsageError(
            f"{title_of(alert)} names the unknown {kind} '{name}'; {suggestion(name, choices)}"
        )
    return found


def title_of(alert: Alert) -> str:
    return f"the alert '{alert.name}'" if alert.name else "an alert"


class AlertRule:
    """An `Alert` whose names have been checked against the model and the sources."""

    def __init__(self, alert: Alert, setup: Setup, wording: Wording) -> None:
        self.alert, self.memory, self._wording = alert, RuleMemory(), wording
        self.labels = labels_of(alert, setup)
        self._facts = {label: setup.description.about(label) for label in self.labels}
        self._critical = {one for one in self.labels if severity_of(setup, one) == "critical"}
        # Flags may replace the settings' sources for one run, which makes no rule wrong.
        sources = [one.name for one in setup.sources]
        sources += [one.name for one in setup.settings.sources if one.name]
        self._sources = [_find(alert, "source", name, sources) for name in alert.sources]
        self._calibrations = self._calibrations_in(setup) if (alert.min_level_db or 0) > 0 else {}

    def _calibrations_in(self, setup: Setup) -> dict[str, float]:
        """What turns each source's dBFS into the unit of a `min_level_db` above 0."""
        calibrations = {}
        for source in setup.sources:
            if source.calibration_db is not None:
                calibrations[source.name] = source.calibration_db
            elif self.applies_to(source.name):
                raise UsageError(
                    f"{title_of(self.alert)} has a min_level_db above 0, but {source.name} has no "
                    "calibration_db; set that, or write the level in dBFS, as -30"
                )
        return calibrations

    def applies_to(self, source: str) -> bool:
        return not self._sources or source in self._sources

    def is_about(self, event: Event) -> bool:
        return event.label in self._facts and self.applies_to(event.source)

    def on_sound(self, event: OpenEvent, wall_seconds: float, *, muted: bool) -> Notice | None:
        """Considers an event each time that its sound is heard.

        So one that is too short or too faint, outside the hours, muted or within a cooldown is
        told as soon as that is over.
        """
        start, memory = event.start, self.memory
        if self.alert.digest_only or not self.is_about(start):
            return None
        muted = muted and start.label not in self._critical
        if start.id in memory.repeat_at:
            return None if muted else self._repeat(event, wall_seconds)
        if not self._qualifies(event):
            return None
        key, instant = (start.source, start.label), Instant(wall_seconds, start.time + event.lasted)
        if start.id not in memory.waiting and not self._is_frequent(key, start.id, instant):
            return None
        last = memory.told_at.get(key)
        if muted or (last and instant.seconds_since(last) < self._cooldown_seconds(start.label)):
            memory.waiting.add(start.id)
            return None
        memory.waiting.discard(start.id)
        memory.told_at[key] = instant
        memory.repeat_at[start.id] = event.lasted + self._repeat_seconds(start.label)
        memory.recent.pop(key, None)
        return self._wording.heard(start, self._remarks(event, memory.held_back.pop(key, 0)))

    def stop_notice(self, end: Event) -> Notice | None:
        was_alarm = end.id in self.memory.repeat_at and end.label in self._critical
        return self._wording.stopped(end) if was_alarm else None

    def clip_notice(self, end: Event, *, muted: bool) -> Notice | None:
        wanted = self.alert.attach_clip and (not muted or end.label in self._critical)
        return self._wording.clip(end) if wanted and end.id in self.memory.repeat_at else None

    def forget(self, end: Event) -> None:
        self.memory.repeat_at.pop(end.id, None)
        if end.id in self.memory.waiting:
            self.memory.waiting.remove(end.id)
            self.memory.held_back[end.source, end.label] += 1

    def on_outage(self, outage: Outage, wall_seconds: float, moment: datetime) -> Notice | None:
        source, limit = outage.status.source, self.alert.lost_seconds
        if (
            self.alert.digest_only
            or source in self.memory.told_deaf
            or not self.applies_to(source)
            or limit is None
            or wall_seconds - outage.since_seconds < limit
            or not self.alert.covers(moment, self._wording.zone)
        ):
            return None
        self.memory.told_deaf[source] = outage.since
        return self._wording.deaf(outage.status, outage.since)

    def on_return(self, status: Status) -> Notice | None:
        """Whoever was told of the loss is told of the return, whatever the hour."""
        since = self.memory.told_deaf.pop(status.source, None)
        return self._wording.back(status, since) if since else None

    def _qualifies(self, event: OpenEvent) -> bool:
        alert, start = self.alert, event.start
        level_db = event.level_db + self._calibrations.get(start.source, 0)
        moment = (start.began or start.clock) + timedelta(seconds=event.lasted)
        return (
            event.lasted >= alert.min_seconds
            and (alert.min_level_db is None or level_db >= alert.min_level_db)
            and alert.covers(moment, self._wording.zone)
        )

    def _is_frequent(self, key: SourceAndLabel, event_id: str, instant: Instant) -> bool:
        """Counts the event, and says whether `min_events` have come within `within_seconds`."""
        recent = self.memory.recent.setdefault(key, {})
        recent[event_id] = recent.get(event_id, instant)
        while len(recent) > self.alert.min_events:
            del recent[next(iter(recent))]
        seconds = recent[event_id].seconds_since(next(iter(recent.values())))
        return len(recent) == self.alert.min_events and seconds <= self.alert.within_seconds

    def _repeat(self, event: OpenEvent, wall_seconds: float) -> Notice | None:
        start, repeat_at = event.start, self.memory.repeat_at
        if event.acknowledged or (overdue := event.lasted - repeat_at[start.id]) < 0:
            return None
        # On a fixed grid, an alarm that sounds once a minute still gets a notice each minute.
        period = self._repeat_seconds(start.label)
        repeat_at[start.id] += period * (1 + overdue // period)
        # Else an outage of the server would be followed by a burst of old repeats.
        outdated_at = wall_seconds + period
        return replace(self._wording.still_on(start, event.lasted), outdated_at=outdated_at)

    def _cooldown_seconds(self, label: str) -> float:
        if label in self._critical:
            return 0
        own = self.alert.cooldown_seconds
        return self._facts[label].cooldown_seconds if own is None else own

    def _repeat_seconds(self, label: str) -> float:
        if label in self._critical:
            return CRITICAL_REPEAT_SECONDS
        return max(REPEAT_SECONDS, self._cooldown_seconds(label))

    def _remarks(self, event: OpenEvent, held_back: int) -> list[str]:
        alert, remarks = self.alert, []
        if event.lasted >= 1:
            remarks.append(f"It has gone on for {span(event.lasted)}.")
        if alert.min_events > 1:
            remarks.append(f"That makes {alert.min_events} within {span(alert.within_seconds)}.")
        if held_back:
            were = "was" if held_back == 1 else "were"
            remarks.append(f"{held_back} more {were} held back since the last notice.")
        if alert.name:
            remarks.append(f"Rule: {printable(alert.name)}.")
        return remarks


def hand_over_memories(old: list[AlertRule], new: list[AlertRule]) -> None:
    """Gives each new rule the memory of the old rule that it continues.

    That is an equal rule, else one of the same name, else one that shares a route.
    """
    tests = (
        lambda a, b: a == b,
        lambda a, b: a.name and a.name == b.name,
        lambda a, b: set(a.notify) & set(b.notify) or (a.command and a.command == b.command),
    )
    old, new = list(old), list(new)
    for continues in tests:
        for rule in list(new):
            if earlier := next((one for one in old if continues(one.alert, rule.alert)), None):
                rule.memory = earlier.memory
                old.remove(earlier)
                new.remove(rule)
