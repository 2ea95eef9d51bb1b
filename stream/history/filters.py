"""Which events are meant, and the one parser of that for `mclnn-history` and the page."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from ...model.common.errors import UsageError
from ...model.common.text import printable, suggestion
from .source_names import folders_above
from .times import local_time, parse_time, to_datetime, to_milliseconds, within_hours

if TYPE_CHECKING:
    from .reader import History

EARLIEST, LATEST = -(2**62), 2**62
MAX_CHOICES_SHOWN = 60
SECONDS_IN = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}

Condition = tuple[str, list[object]]  # SQL, and the values for its question marks


@dataclass(frozen=True)
class Filter:
    """Which events are meant: those that began from `since` up to, but not at, `until`.

    What is left out does not narrow the choice. A folder among `sources` stands for the
    recordings below it.
    """

    since: datetime | None = None
    until: datetime | None = None
    labels: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    with_clip: bool = False  # only those for which a clip was saved
    min_level_db: float | None = None  # in dBFS; above 0, in a calibrated source's dB
    min_seconds: float | None = None
    hours: tuple[int, int] | None = None  # each day's first minute, and the one after its last
    zone: tzinfo | None = None  # of `hours`: a named zone, or None for this machine's
    ids: tuple[str, ...] = ()
    kept: bool = False  # only those that the user keeps

    @property
    def limits(self) -> tuple[int, int]:
        """`since` and `until`, in milliseconds."""
        return (
            to_milliseconds(self.since) if self.since else EARLIEST,
            to_milliseconds(self.until) if self.until else LATEST,
        )

    def of_sources(self) -> Condition:
        """The part that suits any table with a `source`."""
        if not self.sources:
            return "TRUE", []
        tests = " OR ".join(["source = ? OR instr(source, ?) = 1"] * len(self.sources))
        pairs = ((name, name.rstrip(os.sep) + os.sep) for name in self.sources)
        return f"({tests})", [one for pair in pairs for one in pair]

    def of_hours(self) -> Condition:
        """The part that suits any table with a `began`."""
        if not self.hours:
            return "TRUE", []
        return "in_hours(began, ?, ?, ?)", [*self.hours, self.zone and str(self.zone)]

    def at_any_time(self) -> Condition:
        """All of it but `since` and `until`."""
        parts = [self.of_sources(), self.of_hours()]
        for column, names in (("label", self.labels), ("id", self.ids)):
            if names:
                parts.append((f"{column} IN ({', '.join('?' * len(names))})", [*names]))
        if self.min_level_db is not None:
            level = "level_db + calibration_db" if self.min_level_db > 0 else "level_db"
            parts.append((f"{level} >= ?", [self.min_level_db]))
        if self.min_seconds:
            parts.append(("duration >= ?", [self.min_seconds]))
        if self.with_clip:
            parts.append(("clip IS NOT NULL", []))
        if self.kept:
            parts.append(("kept", []))
        return " AND ".join(sql for sql, _ in parts), [one for _, values in parts for one in values]

    def condition(self) -> Condition:
        """All of it."""
        where, values = self.at_any_time()
        if self.since or self.until:
            return f"began >= ? AND began < ? AND {where}", [*self.limits, *values]
        return where, values


def in_hours(began: int | None, first: int, last: int, zone_name: str | None) -> bool:
    """The SQL function that `Filter.of_hours` calls."""
    if began is None:
        return False
    local = to_datetime(began).astimezone(ZoneInfo(zone_name) if zone_name else None)
    return within_hours(60 * local.hour + local.minute, (first, last))


def parse_filter(
    history: "History",
    *,
    since: str | None = None,
    until: str | None = None,
    labels: Iterable[str] = (),
    sources: Iterable[str] = (),
    min_level: str | None = None,
    min_seconds: str | None = None,
    hours: str | None = None,
    ids: Iterable[str] = (),
    kept: bool = False,
    zone: tzinfo | None = None,
) -> Filter:
    """The filter that a user typed. Empty text narrows nothing.

    Raises a `UsageError` for whatever cannot be meant, such as a label that the history does not
    know, so that a typing mistake never reads as a quiet time.
    """
    first, last = (parse_time(text, zone) if text else None for text in (since, until))
    if first and last and first >= last:
        raise UsageError(
            f"the period's start ({local_time(first, zone)}) must be earlier than its end "
            f"({local_time(last, zone)}); for a whole day, end it on the next day"
        )
    return Filter(
        first,
        last,
        _labels(history, [typed for typed in labels if typed]),
        _sources(history, [typed for typed in sources if typed]),
        min_level_db=_level(history, min_level) if min_level else None,
        min_seconds=_seconds(min_seconds) if min_seconds else None,
        hours=_hours(hours) if hours else None,
        zone=zone,
        ids=tuple(_id(history, typed) for typed in ids if typed),
        kept=kept,
    )


def _labels(history: "History", typed: list[str]) -> tuple[str, ...]:
    known = history.labels(unheard_too=True)
    parts = [part for one in typed for part in ([one] if one in known else one.split(","))]
    parts = [part.strip() for part in parts if part.strip()] or typed
    spellings = {label: [label] for label in known}
    if not set(parts) <= set(known):
        from ...model.common.labels import default_facts  # pydantic is slow to import

        spellings = {label: [label, default_facts(label).name] for label in known}
    return tuple(_chosen("label", part, spellings) for part in parts)


def _sources(history: "History", typed: list[str]) -> tuple[str, ...]:
    if not typed:
        return ()
    stored = history.stored_sources()
    names = dict.fromkeys([*stored, *(one for name in stored for one in folders_above(name))])
    if history.hide_paths:  # so that no suggestion names a folder that is otherwise not shown
        names = dict.fromkeys([*stored, *history.source_choices(stored=True)])
    spellings = {name: [history.shown(name), name] for name in names}
    return tuple(_chosen("source", one, spellings) for one in typed)


def _chosen(kind: str, typed: str, spellings: Mapping[str, list[str]]) -> str:
    """The name that `typed` means, whatever its letter case and spaces.

    `spellings` gives each name's, with the one that is shown first.
    """

    def plain(name: str) -> str:
        return re.sub(r"[\s_-]", "", printable(name).casefold()).removeprefix("./").rstrip(os.sep)

    if typed in spellings:
        return typed
    matches = [name for name, ways in spellings.items() if typed in ways] or [
        name for name, ways in spellings.items() if plain(typed) in map(plain, ways)
    ]
    if len(matches) == 1:
        return matches[0]
    shown = [spellings[name][0] for name in matches or spellings]
    hint = suggestion(typed, shown) if shown else "it is empty"
    if len(shown) > MAX_CHOICES_SHOWN and not hint.endswith("?"):
        hint = f"choose no {kind} to see them all"
    raise UsageError(f"the history has no {kind} '{typed}'; {hint}")


def _id(history: "History", typed: str) -> str:
    if not history.event(typed):
        raise UsageError(f"the history has no event whose id is '{typed}'")
    return typed


def _level(history: "History", typed: str) -> float:
    level = _number(re.sub(r"(?i)\s*db.*", "", typed))
    if level is None:
        raise UsageError(f"'{typed}' is not a level; write it in dBFS, as -30")
    if level > 0 and not history.is_calibrated():
        raise UsageError(
            f"no source is calibrated, so no level reaches {level:g} dB; "
            "write the level in dBFS, as -30, or set a source's calibration_db"
        )
    return level


def _seconds(typed: str) -> float:
    amount = typed.strip().lower().rstrip("minsh")
    number, unit = _number(amount), typed.strip().lower().removeprefix(amount)
    if number is None or number < 0 or unit not in SECONDS_IN:
        raise UsageError(f"'{typed}' is not a length; write it as 30, 30s or 5min")
    return number * SECONDS_IN[unit]


def _number(typed: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(typed.replace("\N{MINUS SIGN}", "-"))):
            return number
    return None


def _hours(typed: str) -> tuple[int, int]:
    from ..settings.schedule import parse_hours  # pydantic is slow to import

    try:
        return parse_hours(typed)
    except ValueError as error:
        raise UsageError(f"'{typed}' are not hours; {error}") from error
