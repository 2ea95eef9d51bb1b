"""The daily digest: what was heard since the last one, and when nothing could be."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from pathlib import Path

from ....model.common.errors import MclnnError
from ...history.filters import Filter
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


def last_digest_time(time_of_day: str, moment: datetime, zone: tzinfo | None) -> datetime:
    """The latest time up to `moment` at which a digest was due."""
    minutes = timedelta(minutes=minute_of_day(time_of_day) or 0)
    day = (moment.astimezone(zone).replace(tzinfo=None) - minutes).date()
    due = (datetime.combine(day, time()) + minutes).replace(tzinfo=zone).astimezone(UTC)
    # A time of day that the clocks skip comes an hour later.
    return due if due <= moment else due - timedelta(days=1)


class Digest:
    """Counts from the last digest. Without a history, the first counts from the start."""

    def __init__(self) -> None:
        self._since: datetime | None = None  # the beginning of the time that it tells of
        self._gaps_from: datetime | None = None  # the gaps before this have been counted
        self._checked: datetime | None = None
        self._is_from_start = True
        self._counts: dict[str, Counter[str]] = {}  # by source, and then label
        self._gaps: dict[tuple[str, str], GapTotal] = {}  # by source and state

    @property
    def has_begun(self) -> bool:
        return self._since is not None

    def recall(self, file: Path, wanted: Filter, since: datetime, moment: datetime) -> None:
        """Begins with what earlier runs kept in the history, from `since` to `moment`."""
        from ...history.reader import History

        with suppress(MclnnError), History(file) as history:  # its own output warns of a fault
            if not (first_uses := history.first_uses(wanted).values()):
                return
            wanted = replace(wanted, since=since, until=moment)
            for source in wanted.sources:
                if totals := history.totals(replace(wanted, sources=(source,))):
                    self._counts[source] = Counter({one.label: one.count for one in totals})
            for gap in history.gaps(wanted):
                self.add_gap(gap.source, gap.reason, gap.began, gap.ended)
            self._since, self._gaps_from = max(since, min(first_uses)), moment
            self._is_from_start = self._since > since

    def count(self, start: Event) -> None:
        self._counts.setdefault(start.source, Counter())[start.label] += 1

    def add_gap(self, source: str, state: str, began: datetime, ended: datetime) -> None:
        began = max(began, self._gaps_from or began)
        if ended > began:
            gap = self._gaps.setdefault((source, state), GapTotal(began))
            gap.count += 1
            gap.seconds += (ended - began).total_seconds()

    def is_due(self, time_of_day: str, moment: datetime, zone: tzinfo | None) -> bool:
        """Whether the clock has passed `time_of_day` since the last call."""
        before, self._checked = self._checked or moment, moment
        self._since = self._since or moment
        return last_digest_time(time_of_day, moment, zone) > max(before, self._since)

    def notice(self, wording: Wording, moment: datetime) -> Notice:
        """The digest up to `moment`. The next one begins there."""
        since = wording.time(self._since or moment)
        lines = [f"Since {since}{', when listening began' if self._is_from_start else ''}:"]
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
        self._since = self._gaps_from = moment
        self._is_from_start, self._counts, self._gaps = False, {}, {}
        body = "\n".join(lines)
        if len(data := body.encode()) > MAX_BYTES:
            body = data[:MAX_BYTES].decode(errors="ignore") + "\N{HORIZONTAL ELLIPSIS}"
        return Notice("Daily digest", body)
