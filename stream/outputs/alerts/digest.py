"""The daily digest: what was heard since the last one, and when nothing could be."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from ...messages import Event
from ...settings.schedule import minute_of_day
from .notices import Notice, Wording, shown_source, span

MAX_BYTES = 4_000  # ntfy makes a longer text an attachment, which a stock server refuses


@dataclass
class GapTotal:
    """The times for which one source was in one state other than listening."""

    first: datetime
    count: int = 0
    seconds: float = 0.0


class Digest:
    """Counts from the start of the listener, or from the last digest."""

    def __init__(self) -> None:
        self._since: datetime | None = None
        self._checked: datetime | None = None
        self._is_first = True
        self._counts: dict[str, Counter[str]] = {}  # by source, and then label
        self._gaps: dict[tuple[str, str], GapTotal] = {}  # by source and state

    def count(self, start: Event) -> None:
        self._counts.setdefault(start.source, Counter())[start.label] += 1

    def add_gap(self, source: str, state: str, began: datetime, ended: datetime) -> None:
        """The part of it that an earlier digest told of is left out."""
        began = max(began, self._since or began)
        if ended > began:
            gap = self._gaps.setdefault((source, state), GapTotal(began))
            gap.count += 1
            gap.seconds += (ended - began).total_seconds()

    def is_due(self, time_of_day: str, moment: datetime, zone: tzinfo | None) -> bool:
        """Whether the clock has passed `time_of_day` since the last call."""

        def day(one: datetime) -> int:  # it begins at `time_of_day`
            local = one.astimezone(zone).replace(tzinfo=None)
            return (local - timedelta(minutes=minute_of_day(time_of_day) or 0)).toordinal()

        before, self._checked = self._checked or moment, moment
        self._since = self._since or moment
        # When the clocks go back, the same time of day comes twice.
        return day(moment) > max(day(before), day(self._since))

    def notice(self, wording: Wording, moment: datetime) -> Notice:
        """The digest up to `moment`. The next one begins there."""
        since = wording.time(self._since or moment)
        lines = [f"Since {since}{', when listening began' if self._is_first else ''}:"]
        for (source, state), gap in sorted(self._gaps.items()):
            times = f"{gap.count} times, first at" if gap.count > 1 else "from"
            lines.append(
                f"{shown_source(source)} was {state} for {span(gap.seconds)}, "
                f"{times} {wording.time(gap.first)}."
            )
        lines += [] if self._gaps else ["There were no gaps."]
        for source, counts in sorted(self._counts.items()):
            heard = (f"{wording.name(label)} {count}" for label, count in counts.most_common())
            lines.append(f"{shown_source(source)}: {', '.join(heard)}.")
        lines += [] if self._counts else ["None of the rule's sounds was heard."]
        self._since, self._is_first, self._counts, self._gaps = moment, False, {}, {}
        body = "\n".join(lines)
        if len(data := body.encode()) > MAX_BYTES:
            body = data[:MAX_BYTES].decode(errors="ignore") + "\N{HORIZONTAL ELLIPSIS}"
        return Notice("Daily digest", body)
