"""The report: one HTML file that prints well, with no script and nothing from elsewhere."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from html import escape
from importlib.resources import files
from urllib.parse import quote

from ...model.common.text import printable
from .filters import Filter
from .gaps import folded
from .heatmap import HeatMaps
from .hourly import HourlyCounts
from .level_chart import level_charts
from .reader import History
from .records import Gap, ShortGaps, StoredEvent
from .table import gap_note, notes
from .times import SECOND, length, local_time

LISTED_SOURCES, LISTED_EVENTS = 5, 10
MAX_PLAYERS = 300  # more of them would slow a browser down, so further clips are only linked
CAUTION = (
    "A model gave these labels: it can miss a sound, or take one for another. No person has "
    "checked them, except where a label was corrected. Levels in dBFS are not calibrated: 0 is the "
    "loudest that the microphone can record. Levels in dB(A) rest on a calibration that the user "
    "gave. Neither is the reading of a certified sound level meter."
)
EVENT_COLUMNS = {"Began": "time", "Label": "", "Source": "", "Length": "number", "dBFS": "number"}


def report_html(
    history: History,
    wanted: Filter,
    zone: tzinfo | None = None,
    clips: Sequence[StoredEvent] = (),
) -> Iterator[str]:
    """The page, piece by piece. Encode it as UTF-8.

    `clips` are events to list with a player. Their clips' paths are relative to the page.
    """
    style = files(__package__).joinpath("static", "report.css").read_text(encoding="utf-8")
    yield (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="generator" content="mclnn">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>What was heard</title><style>{style}</style>\n<h1>What was heard</h1>"
    )
    span = _known_span(history, wanted)
    yield from _introduction(history, wanted, span, zone)
    if span:
        hourly = HourlyCounts(history, wanted, *span, zone)
        maps = HeatMaps(hourly)
        yield from _overview(hourly)
        for label in hourly.labels():
            yield f"\n<section><h2>{_text(label)}</h2>"
            yield from maps.of_label(label)
            yield "</section>"
        yield from level_charts(history, wanted, *span, zone)
    yield from _undated(history, wanted)
    for title, events in (
        ("The longest events", history.highest(wanted, "duration", LISTED_EVENTS)),
        ("The loudest events", history.highest(wanted, "level_db", LISTED_EVENTS)),
    ):
        if events:
            yield f"\n<section><h2>{title}</h2>"
            yield _table(EVENT_COLUMNS, (_event_row(one, zone) for one in events)) + "</section>"
    if span:
        yield "\n<h2>Hours not listened to</h2>"
        yield from _gaps(history, wanted, zone)
        for source, days in hourly.unheard.items():
            if days:
                yield f"\n<section><h3>{_text(source)}</h3>"
                yield from maps.of_unheard(source)
                yield "</section>"
    if clips:
        yield "\n<h2>Clips</h2>"
        rows = ((*_event_row(one, zone), _player(one, place)) for place, one in enumerate(clips))
        yield _table(EVENT_COLUMNS | {"Clip": "html"}, rows)


def _known_span(history: History, wanted: Filter) -> tuple[datetime, datetime] | None:
    """The filter's time, from when the history of its sources begins."""
    span, known = history.span(wanted), history.span(replace(wanted, since=None, until=None))
    if not span or not known or known[0] >= span[1]:
        return None
    return max(span[0], known[0]), span[1]


def _introduction(
    history: History, wanted: Filter, span: tuple[datetime, datetime] | None, zone: tzinfo | None
) -> Iterator[str]:
    def when(moment: datetime) -> str:
        return _text(f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}")

    if span:
        yield f"<p>From <b>{when(span[0])}</b> to <b>{when(span[1])}</b>, in local time."
        if wanted.since and wanted.since < span[0]:
            yield " The history holds nothing earlier."
    else:
        yield "<p>Nothing is known to have been listened to in this time."
    if sources := list(map(history.shown, wanted.sources)) or history.source_choices():
        more = f" and {len(sources) - LISTED_SOURCES:,} more" if sources[LISTED_SOURCES:] else ""
        yield f" Sources: {_text(', '.join(sources[:LISTED_SOURCES]))}{more}."
    if wanted.labels:
        yield f" Only these labels: {_text(', '.join(wanted.labels))}."
    if wanted.hours:
        times = (f"{minute // 60:02}:{minute % 60:02}" for minute in wanted.hours)
        yield f" Only from {' to '.join(times)} each day."
    if (level := wanted.min_level_db) is not None:
        yield f" Only events of at least {level:g} {'dB' if level > 0 else 'dBFS'}."
    if wanted.min_seconds:
        yield f" Only events that lasted at least {length(wanted.min_seconds)}."
    if wanted.kept or wanted.ids:
        yield " Only chosen events."
    shown = replace(wanted, since=span[0]) if span and wanted.since else wanted
    yield "".join(f" {_text(note)}" for note in notes(history, shown, zone))
    yield f' Made by mclnn on {when(datetime.now(UTC))}.</p><p class="note">{CAUTION}</p>'


def _overview(hourly: HourlyCounts) -> Iterator[str]:
    whole, missed = (sum(map(sum, days.values())) for days in (hourly.covered, hourly.unattended))
    listened = f"{length((whole - missed) / SECOND)} of {length(whole / SECOND)}"
    yield f"<p>At least one source was listened to for {listened}.</p>"
    if (
        hourly.covered
        and (max(hourly.covered) - min(hourly.covered)).days > len(hourly.covered) + 1
    ):
        yield "<p>Years in which nothing was listened to are left out of that, and of the maps.</p>"
    columns = {"Label": "", "Events": "number", "Time in all": "number", "Days": "number"}
    rows = [
        (
            label,
            f"{hourly.count(label):,}",
            length(sum(hourly.seconds[label].values())),
            f"{len(hourly.counts[label]):,} of {len(hourly.covered):,}",
        )
        for label in hourly.labels()
    ]
    yield _table(columns, rows) if rows else "<p><b>No event was heard in this time.</b></p>"


def _undated(history: History, wanted: Filter) -> Iterator[str]:
    if totals := history.undated_totals(wanted):
        yield "\n<section><h2>Events whose time is unknown</h2><p>They are from recordings that "
        yield "do not say when they started, so they are in no heat map.</p>"
        rows = ((label, f"{count:,}", length(seconds)) for label, count, seconds in totals)
        yield _table({"Label": "", "Events": "number", "Time in all": "number"}, rows)
        yield "</section>"


def _event_row(event: StoredEvent, zone: tzinfo | None) -> Sequence[str]:
    began = local_time(event.began, zone) if event.began else f"{length(event.time)} in"
    duration = event.state if event.duration is None else length(event.duration)
    label = f"{event.label} (corrected from {event.heard_as})" if event.heard_as else event.label
    return began, label, event.source, duration, f"{event.level_db:.1f}"


def _player(event: StoredEvent, place: int) -> str:
    address = quote(str(event.clip))
    player = f'<audio controls preload="none" src="{address}"></audio> '
    return player * (place < MAX_PLAYERS) + f'<a href="{address}">file</a>'


def _gaps(history: History, wanted: Filter, zone: tzinfo | None) -> Iterator[str]:
    def row(gap: Gap | ShortGaps) -> Sequence[str]:
        times = local_time(gap.began, zone), local_time(gap.ended, zone)
        return gap.source, *times, length(gap.seconds), gap_note(gap, zone)

    if gaps := folded(history.gaps(wanted)):
        columns = {"Source": "", "From": "time", "To": "time", "Length": "number", "Reason": ""}
        yield _table(columns, map(row, gaps))
    elif history.has_periods(wanted):
        yield "<p>There was no gap in listening.</p>"
    else:
        yield "<p>Nothing is known to have been listened to in this time.</p>"


def _table(columns: Mapping[str, str], rows: Iterable[Sequence[str]]) -> str:
    """`columns` maps each heading to the class of its cells. Only "html" cells are not text."""

    def line(tag: str, cells: Iterable[str]) -> str:
        pairs = zip(columns.values(), cells, strict=True)
        return "\n<tr>" + "".join(
            f'<{tag} class="{name}">{cell if name == "html" else _text(cell)}'
            for name, cell in pairs
        )

    body = "".join(line("td", row) for row in rows)
    return f'<table class="list"><thead>{line("th", columns)}<tbody>{body}</table>'


def _text(text: str) -> str:
    return escape(printable(text))
