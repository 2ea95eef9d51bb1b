"""Which pauses are in force: those that were asked for, and those of the settings' schedule."""

import logging
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, get_args

from pydantic import AwareDatetime, BaseModel

from ...model.common.errors import explain
from ...model.common.files import atomic_write
from ..messages import PauseKind
from ..settings import PauseSchedule, Settings
from ..settings.rules import find_label
from ..settings.time_zone import zone_named

log = logging.getLogger("mclnn")

KINDS: tuple[PauseKind, ...] = get_args(PauseKind)
MINUTE, WEEK = timedelta(minutes=1), timedelta(days=7, hours=1)  # with a change of the clocks


class PauseSpan(BaseModel, frozen=True):
    """A time for which one kind of pause is on, or is kept off."""

    kind: PauseKind
    source: str | None  # None is every source, even one that is added later
    until: AwareDatetime | None  # None has no end

    def holds(self, kind: PauseKind, source: str, moment: datetime) -> bool:
        return self.kind == kind and self.source in (None, source) and not self.is_over(moment)

    def is_over(self, moment: datetime) -> bool:
        return self.until is not None and self.until <= moment


class StoredPauses(BaseModel):
    """The content of the file."""

    version: Literal[1] = 1
    paused: list[PauseSpan] = []  # by a command. Of several for a source, the longest counts
    resumed: list[PauseSpan] = []  # scheduled pauses that a command has ended early


class Pauses:
    """Commands are kept in `file`, if one is given, so that they survive a restart."""

    def __init__(self, settings: Settings, file: Path | None = None) -> None:
        self._file, self._stored = file, StoredPauses()
        self.configure(settings)
        try:
            if file and file.exists():
                self._stored = StoredPauses.model_validate_json(file.read_bytes())
        except (OSError, ValueError):
            log.warning("cannot read %s, so no pause from before this start is in force", file)

    def configure(self, settings: Settings) -> None:
        self._schedules, self._zone = settings.pauses, zone_named(settings.time_zone)
        self._ends: dict[tuple[int, ...], datetime | None] = {}  # by the schedules that apply

    def in_force(self, source: str, moment: datetime) -> dict[PauseKind, datetime | None]:
        """The source's pauses, each with its end. None is no end."""
        pauses: dict[PauseKind, datetime | None] = {}
        for kind in KINDS:
            ends = [one.until for one in self._stored.paused if one.holds(kind, source, moment)]
            ends += self._scheduled_end(kind, source, moment)
            if ends:
                pauses[kind] = None if None in ends else max(end for end in ends if end)
        return pauses

    def pause(self, kind: PauseKind, source: str | None, until: datetime | None) -> None:
        """Replaces the source's own earlier pause of this kind; for all sources, every one."""
        self._forget(kind, source)
        self._stored.paused.append(PauseSpan(kind=kind, source=source, until=until))

    def resume(
        self, kind: PauseKind, source: str | None, all_sources: list[str], moment: datetime
    ) -> None:
        """Ends the pause of one source or all. A scheduled one stays off until its next start."""
        if source is not None:  # a pause of all sources goes on for the others
            self._stored.paused = [
                span.model_copy(update={"source": name})
                for span in self._stored.paused
                for name in (
                    all_sources if (span.kind, span.source) == (kind, None) else [span.source]
                )
            ]
        self._forget(kind, source)
        for name in all_sources if source is None else [source]:
            for end in self._scheduled_end(kind, name, moment):
                # A schedule that never ends has no next start, so it is off for a day.
                until = end or moment + timedelta(days=1)
                self._stored.resumed.append(PauseSpan(kind=kind, source=name, until=until))

    def save(self, moment: datetime) -> str | None:
        """Gives the cause if it fails."""
        for spans in (self._stored.paused, self._stored.resumed):
            spans[:] = [span for span in spans if not span.is_over(moment)]
        try:
            if self._file and (self._stored.paused or self._stored.resumed):
                with atomic_write(self._file, private=True) as file:
                    file.write(self._stored.model_dump_json(indent=2).encode())
            elif self._file and self._file.exists():
                self._file.unlink()
        except OSError as error:
            return explain(error)
        return None

    def _forget(self, kind: PauseKind, source: str | None) -> None:
        self._stored.paused = [
            one
            for one in self._stored.paused
            if one.kind != kind or source not in (None, one.source)
        ]

    def _scheduled_end(
        self, kind: PauseKind, source: str, moment: datetime
    ) -> list[datetime | None]:
        """The end of the scheduled pause that is on, or nothing if none is."""
        numbers = tuple(
            number
            for number, one in enumerate(self._schedules)
            if one.kind == kind and _applies(one, source)
        )

        def covered(time: datetime) -> bool:
            return any(self._schedules[number].covers(time, self._zone) for number in numbers)

        if not covered(moment) or any(
            one.holds(kind, source, moment) for one in self._stored.resumed
        ):
            return []
        known = self._ends.get(numbers, moment)
        if known is not None and known <= moment:
            start = moment.astimezone(UTC).replace(second=0, microsecond=0)
            minutes = (start + count * MINUTE for count in range(WEEK // MINUTE))
            self._ends[numbers] = next((time for time in minutes if not covered(time)), None)
        return [self._ends[numbers]]


def _applies(schedule: PauseSchedule, source: str) -> bool:
    return not schedule.sources or any(find_label(name, [source]) for name in schedule.sources)
