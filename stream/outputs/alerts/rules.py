"""Decides, for one [[alerts]] table, which events and losses are told. It has no thread."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from ....model.common.errors import UsageError
from ....model.common.text import suggestion
from ....model.network.architecture import BACKGROUND
from ...messages import Event, Status
from ...settings import Alert
from ...settings.rules import find_label
from ...snapshot import Setup
from .notices import Notice, back_notice, clip_notice, deaf_notice, sound_notice


class Deafness(NamedTuple):
    """An unbroken time in which a source has been lost or silent."""

    status: Status  # the latest
    since: datetime
    since_seconds: float  # the same moment, on the monotonic clock


@dataclass
class Cooldown:
    """When one source's label was last told, and how many have been held back since."""

    wall_seconds: float  # on the monotonic clock
    audio_seconds: float  # into the source
    held_back: int = 0


@dataclass
class Memory:
    """All that a rule keeps across a reload."""

    cooldowns: dict[tuple[str, str], Cooldown] = field(default_factory=dict)
    # The ids of events that are on and need no more thought, and whether each was told.
    settled: dict[str, bool] = field(default_factory=dict)
    told_deaf: set[str] = field(default_factory=set)


class Rule:
    """An `Alert` whose names have been checked against the model and the sources."""

    def __init__(self, alert: Alert, setup: Setup) -> None:
        self.alert, self.memory = alert, Memory()
        self.title = f"the alert '{alert.name}'" if alert.name else "an alert"
        labels = [label for label in setup.description.labels if label != BACKGROUND]
        # Flags may replace the settings' sources for one run, which makes no rule wrong.
        sources = [one.name for one in setup.sources]
        sources += [one.name for one in setup.settings.sources if one.name]
        self.labels = [self._known("label", name, labels) for name in alert.labels]
        self.labels = self.labels or setup.description.alert_labels
        self._sources = [self._known("source", name, sources) for name in alert.sources]

    def _known(self, kind: str, name: str, choices: list[str]) -> str:
        choices = list(dict.fromkeys(choices))
        if (found := find_label(name, choices)) is None:
            raise UsageError(
                f"{self.title} names the unknown {kind} '{name}'; {suggestion(name, choices)}"
            )
        return found

    def applies_to(self, source: str) -> bool:
        return not self._sources or source in self._sources

    def on_sound(self, start: Event, lasted: float, wall_seconds: float) -> Notice | None:
        """Considers an event whose sound has gone on for `lasted` seconds.

        A sound that is too short, or outside the hours, is considered again as it goes on.
        """
        alert, memory = self.alert, self.memory
        if (
            start.id in memory.settled
            or start.label not in self.labels
            or not self.applies_to(start.source)
            or lasted < alert.min_seconds
            or not alert.covers((start.began or start.clock) + timedelta(seconds=lasted), None)
        ):
            return None
        key, audio_seconds = (start.source, start.label), start.time + lasted
        last = memory.cooldowns.get(key)
        # A recording's time passes faster than the wall's, and a lost source's stands still.
        cooldown = 300 if alert.cooldown_seconds is None else alert.cooldown_seconds
        if last and cooldown > max(
            wall_seconds - last.wall_seconds, audio_seconds - last.audio_seconds
        ):
            last.held_back += 1
            memory.settled[start.id] = False
            return None
        memory.cooldowns[key] = Cooldown(wall_seconds, audio_seconds)
        memory.settled[start.id] = True
        held_back = last.held_back if last else 0
        lasted = lasted if alert.min_seconds else 0
        return sound_notice(start, lasted=lasted, held_back=held_back, rule_name=alert.name)

    def on_end(self, end: Event) -> Notice | None:
        was_told = self.memory.settled.pop(end.id, False)
        return clip_notice(end) if was_told and self.alert.attach_clip and end.clip else None

    def on_deafness(self, deaf: Deafness, wall_seconds: float, moment: datetime) -> Notice | None:
        source, limit = deaf.status.source, self.alert.lost_seconds
        if (
            source in self.memory.told_deaf
            or not self.applies_to(source)
            or limit is None
            or wall_seconds - deaf.since_seconds < limit
            or not self.alert.covers(moment, None)
        ):
            return None
        self.memory.told_deaf.add(source)
        return deaf_notice(deaf.status, deaf.since)

    def on_return(self, status: Status, deaf: Deafness) -> Notice | None:
        """Whoever was told of the loss is told of the return, whatever the hour."""
        if status.source not in self.memory.told_deaf:
            return None
        self.memory.told_deaf.remove(status.source)
        return back_notice(status, deaf.since)


def hand_over_memories(old: list[Rule], new: list[Rule]) -> None:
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
