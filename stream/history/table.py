"""The history as plain text: a line for each event, then the totals and the gaps."""

from collections.abc import Iterable, Iterator
from datetime import timedelta, tzinfo
from functools import lru_cache

from rich.cells import cell_len

from ...model.common.text import printable
from .filters import Filter
from .gaps import folded
from .levels import minute_levels, unit
from .reader import History
from .records import Gap, ShortGaps, StoredEvent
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
            rest = f"{_measures(event)}  {_clip(event)}{_marks(event)}"
            yield f"{_began(event, zone):19}  {names}  {rest}\n"
        yield "\n"
    span = history.span(wanted)
    undated = sum(total.count for total in history.undated_totals(wanted))
    limited = wanted.since or wanted.until or wanted.hours
    time = ""
    if span and (limited or not undated):
        time = " from {} to {}".format(*(local_time(one, zone) for one in span))
    yield f"Heard{time}:\n" if totals else f"No events{time}.\n"
    for label, count, seconds in totals:
        events = f"{count:>7,} event{'s' if count != 1 else ' '}"
        yield f"  {_padded(label, label_width)}  {events}  {length(seconds):>14}\n"
    if limited and undated:
        yield f"Left out: {undated:,} from recordings whose start is unknown.\n"
    for note in notes(history, wanted, zone):
        yield printable(note) + "\n"
    yield "\n"
    yield from gap_lines(history, wanted, zone, fold=True)


def notes(history: History, wanted: Filter, zone: tzinfo | None) -> Iterator[str]:
    """Sentences on what the history lacks, which its events and gaps do not show."""
    for source, first in history.first_uses(wanted).items():
        if wanted.since and first > wanted.since + timedelta(minutes=1):
            yield f"The history of {source} begins at {local_time(first, zone)}."
    if withheld := history.withheld_clips(wanted):
        yield f"Clips withheld because speech was heard: {withheld:,}."
    for aside in history.set_aside():
        yield f"An earlier history was damaged. It is set aside as {aside.name}."


def gap_note(gap: Gap | ShortGaps, zone: tzinfo | None) -> str:
    """Its reason, and all that its times alone would hide."""
    if isinstance(gap, ShortGaps):
        return f"in {gap.count:,} shorter gaps: {', '.join(gap.reasons)}"
    is_cut = gap.whole_began < gap.began or (gap.whole_ended or gap.ended) > gap.ended
    if not is_cut and not gap.ongoing:
        return gap.explanation
    began, whole = local_time(gap.whole_began, zone), length(gap.whole_seconds)
    if gap.whole_ended:
        ended = local_time(gap.whole_ended, zone)
        return f"{gap.explanation} (part of {whole}, from {began} to {ended})"
    return f"{gap.explanation} (still going on, for {whole} since {began})"


def level_lines(history: History, wanted: Filter, zone: tzinfo | None = None) -> Iterator[str]:
    minute = None
    for place, minute in enumerate(minute_levels(history, wanted)):
        if not place:
            yield f"{'began':19}  {'Leq':>6}  {'max':>6}  {'L90':>6}  unit, source, labels\n"
        level = minute.level
        figures = f"{level.leq_db:6.1f}  {level.max_db:6.1f}  {level.l90_db:6.1f}"
        names = printable(f"{minute.source}  {', '.join(level.labels)}".rstrip())
        yield f"{local_time(minute.began, zone)}  {figures}  {unit(minute.calibrated)}  {names}\n"
    if not minute:
        yield "No such levels are stored.\n"


def gap_lines(
    history: History, wanted: Filter, zone: tzinfo | None = None, *, fold: bool = False
) -> Iterator[str]:
    source = None
    gaps: Iterable[Gap | ShortGaps] = folded(history.gaps(wanted)) if fold else history.gaps(wanted)
    for gap in gaps:
        if gap.source != source:
            source = gap.source
            yield f"Gaps in listening to {printable(source)}:\n"
        times = f"{local_time(gap.began, zone)} to {local_time(gap.ended, zone)}"
        yield f"  {times}  {length(gap.seconds):>14}  {printable(gap_note(gap, zone))}\n"
    if source is None and history.has_periods(wanted):
        yield "No gaps in listening.\n"
    elif source is None:
        yield "Nothing is known to have been listened to in this time.\n"


def _began(event: StoredEvent, zone: tzinfo | None) -> str:
    return local_time(event.began, zone) if event.began else f"{length(event.time)} in"


def _measures(event: StoredEvent) -> str:
    duration = event.state if event.duration is None else length(event.duration)
    score = f"{event.score:.0%}" if event.score else "-"  # an unknown sound has none
    return f"{duration:>11}  {score:>5}  {event.level_db:>5.1f}"


def _clip(event: StoredEvent) -> str:
    if event.clip:
        return printable(event.clip)
    reason = {"off": "clips off", "disk": "disk full or failed"}.get(str(event.no_clip))
    return f"({reason or str(event.no_clip).replace('_', ' ')})"


def _marks(event: StoredEvent) -> str:
    corrected = f"  corrected from {printable(event.heard_as)}" if event.heard_as else ""
    return corrected + "  kept" * event.kept


def _width(names: Iterable[str]) -> int:
    return min(MAX_NAME_COLUMNS, max(cell_len(printable(name)) for name in names))


@lru_cache(maxsize=1_000)
def _padded(name: str, width: int) -> str:
    shown = printable(name)
    return shown + " " * (width - cell_len(shown))
