"""The report: one HTML file that prints well, with no script and nothing from elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from heapq import nlargest
from html import escape
from importlib.resources import files

from ...model.common.text import printable
from .heatmap import HeatMaps
from .reader import Filter, History
from .records import Gap, StoredEvent
from .tally import Tally
from .times import SECOND, length, local_time, to_milliseconds

LISTED_SOURCES, LISTED_EVENTS, LISTED_GAPS = 5, 10, 30
CAUTION = (
    "A model gave these labels, and no person has checked them: it can miss a sound, or take one "
    "for another. Levels are in dBFS, where 0 is the loudest that the microphone can record. They "
    "are not calibrated, and are not the decibels of a sound level meter."
)
EVENT_COLUMNS = {"Began": "", "Label": "", "Source": "", "Length": "number", "dBFS": "number"}


def report_html(history: History, wanted: Filter, zone: tzinfo | None = None) -> Iterator[str]:
    """The page, piece by piece. Encode it as UTF-8."""
    style = files(__package__).joinpath("static", "report.css").read_text(encoding="utf-8")
    yield (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="generator" content="mclnn">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>What was heard</title><style>{style}</style>\n<h1>What was heard</h1>"
    )
    span = history.span(wanted)
    yield from _introduction(history, wanted, span, zone)
    if span:
        tally = Tally(history, wanted, to_milliseconds(span[0]), to_milliseconds(span[1]), zone)
        maps = HeatMaps(tally)
        yield from _overview(tally)
        for label in tally.labels():
            yield f"\n<section><h2>{_text(label)}</h2>"
            yield from maps.of_label(label)
            yield "</section>"
    yield from _undated(history, wanted)
    for title, events in (
        ("The longest events", history.highest(wanted, "duration", LISTED_EVENTS)),
        ("The loudest events", history.highest(wanted, "level_db", LISTED_EVENTS)),
    ):
        if events:
            yield f"\n<section><h2>{title}</h2>"
            yield _table(EVENT_COLUMNS, (_event_row(one, zone) for one in events)) + "</section>"
    if span:
        yield "\n<section><h2>Hours not listened to</h2>"
        if tally.unattended:
            yield from maps.of_unattended()
        if history.has_periods(wanted) or any(history.gaps(wanted)):
            yield from _gaps(history.gaps(wanted), zone)
        yield "</section>\n"


def _introduction(
    history: History, wanted: Filter, span: tuple[datetime, datetime] | None, zone: tzinfo | None
) -> Iterator[str]:
    def when(moment: datetime) -> str:
        return _text(f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}")

    if span:
        yield f"<p>From <b>{when(span[0])}</b> to <b>{when(span[1])}</b>, in local time."
    else:
        yield "<p>Nothing is known to have been listened to in this time."
    if sources := wanted.sources or history.sources():
        more = f" and {len(sources) - LISTED_SOURCES:,} more" if sources[LISTED_SOURCES:] else ""
        yield f" Sources: {_text(', '.join(sources[:LISTED_SOURCES]))}{more}."
    if wanted.labels:
        yield f" Only these labels: {_text(', '.join(wanted.labels))}."
    yield f' Made by mclnn on {when(datetime.now(UTC))}.</p><p class="note">{CAUTION}</p>'


def _overview(tally: Tally) -> Iterator[str]:
    whole, missed = (sum(map(sum, days.values())) for days in (tally.covered, tally.unattended))
    listened = f"{length((whole - missed) / SECOND)} of {length(whole / SECOND)}"
    yield f"<p>At least one source was listened to for {listened}.</p>"
    columns = {"Label": "", "Events": "number", "Time in all": "number", "Days": "number"}
    rows = [
        (
            label,
            f"{tally.count(label):,}",
            length(sum(tally.seconds[label].values())),
            f"{len(tally.counts[label]):,} of {len(tally.covered):,}",
        )
        for label in tally.labels()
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
    return began, event.label, event.source, duration, f"{event.level_db:.1f}"


def _gaps(gaps: Iterable[Gap], zone: tzinfo | None) -> Iterator[str]:
    counts: Counter[tuple[str, str]] = Counter()
    seconds: dict[tuple[str, str], float] = defaultdict(float)

    def counted(gap: Gap) -> Gap:
        counts[gap.source, gap.reason] += 1
        seconds[gap.source, gap.reason] += gap.seconds
        return gap

    longest = nlargest(LISTED_GAPS, map(counted, gaps), key=lambda gap: gap.seconds)
    if not longest:
        yield "<p>There was no gap in listening.</p>"
        return
    yield "<h3>Each source's gaps</h3>"
    columns = {"Source": "", "Reason": "", "Gaps": "number", "Time in all": "number"}
    yield _table(columns, ((*key, f"{counts[key]:,}", length(seconds[key])) for key in counts))
    some = len(longest) < counts.total()
    yield f"<h3>{f'The {len(longest)} longest gaps' if some else 'Every gap'}</h3>"
    rows = (
        (
            local_time(gap.began, zone),
            local_time(gap.ended, zone),
            length(gap.seconds),
            gap.source,
            gap.explanation,
        )
        for gap in sorted(longest, key=lambda gap: gap.began)
    )
    yield _table({"From": "", "To": "", "Length": "number", "Source": "", "Reason": ""}, rows)


def _table(columns: Mapping[str, str], rows: Iterable[Sequence[str]]) -> str:
    """`columns` maps each heading to the class of its cells."""

    def line(tag: str, cells: Iterable[str]) -> str:
        pairs = zip(columns.values(), cells, strict=True)
        return "\n<tr>" + "".join(f'<{tag} class="{name}">{_text(cell)}' for name, cell in pairs)

    body = "".join(line("td", row) for row in rows)
    return f'<table class="list"><thead>{line("th", columns)}<tbody>{body}</table>'


def _text(text: str) -> str:
    return escape(printable(text))
