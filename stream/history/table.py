"""The history as plain text: a line for each event, then the totals and the gaps."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from functools import lru_cache

from rich.cells import cell_len

from ...model.common.text import printable
from .reader import Filter, History
from .records import StoredEvent
from .times import length, local_time

MAX_NAME_COLUMNS = 40  # a longer name pushes the rest of its own line to the right


def table_lines(history: History, wanted: Filter, zone: tzinfo | None = None) -> Iterator[str]:
    totals = history.totals(wanted)
    label_width = _width(["label", *(total.label for total in totals)])
    if totals:
        source_width = _width(["source", history.longest_source(wanted)])
        names = f"{_padded('label', label_width)}  {_padded('source', source_width)}"
        yield f"{'began':19}  {names}  {'length':>11}  score   dBFS  clip\n"
        for event in history.events(wanted):
            names = f"{_padded(event.label, label_width)}  {_padded(event.source, source_width)}"
            yield f"{_began(event, zone):19}  {names}  {_measures(event)}  {_clip(event)}\n"
        yield "\n"
    span = history.span(wanted)
    undated = sum(total.count for total in history.undated_totals(wanted))
    limited = wanted.since or wanted.until
    time = ""
    if span and (limited or not undated):
        time = " from {} to {}".format(*(local_time(one, zone) for one in span))
    yield f"Heard{time}:\n" if totals else f"No events{time}.\n"
    for label, count, seconds in totals:
        events = f"{count:>7,} event{'s' if count != 1 else ' '}"
        yield f"  {_padded(label, label_width)}  {events}  {length(seconds):>14}\n"
    if limited and undated:
        yield f"Left out: {undated:,} from recordings whose start is unknown.\n"
    yield "\n"
    yield from gap_lines(history, wanted, zone)


def gap_lines(history: History, wanted: Filter, zone: tzinfo | None = None) -> Iterator[str]:
    source = None
    for gap in history.gaps(wanted):
        if gap.source != source:
            source = gap.source
            yield f"Gaps in listening to {printable(source)}:\n"
        times = f"{local_time(gap.began, zone)} to {local_time(gap.ended, zone)}"
        yield f"  {times}  {length(gap.seconds):>14}  {printable(gap.explanation)}\n"
    if source is None and history.has_periods(wanted):
        yield "No gaps in listening.\n"
    elif source is None:
        yield "Nothing is known to have been listened to in this time.\n"


def _began(event: StoredEvent, zone: tzinfo | None) -> str:
    return local_time(event.began, zone) if event.began else f"{length(event.time)} in"


def _measures(event: StoredEvent) -> str:
    duration = event.state if event.duration is None else length(event.duration)
    return f"{duration:>11}  {event.score:>5.0%}  {event.level_db:>5.1f}"


def _clip(event: StoredEvent) -> str:
    if event.clip:
        return printable(event.clip)
    reason = {"off": "clips off", "disk": "disk full or failed"}.get(str(event.no_clip))
    return f"({reason or str(event.no_clip).replace('_', ' ')})"


def _width(names: Iterable[str]) -> int:
    return min(MAX_NAME_COLUMNS, max(cell_len(printable(name)) for name in names))


@lru_cache(maxsize=1_000)
def _padded(name: str, width: int) -> str:
    shown = printable(name)
    return shown + " " * (width - cell_len(shown))
