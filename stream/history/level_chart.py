"""Draws the noise log, with the labels that were on beneath it, as SVG."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from html import escape
from itertools import groupby
from math import ceil, floor

from ...model.common.text import printable
from .filters import Filter
from .levels import Level, LevelSeries, LevelSum, level_series
from .reader import History
from .times import DAY, HOUR, MINUTE, day_parts, length, to_datetime, to_milliseconds

MAX_DAYS_APART = 8  # up to this many days are each drawn minute by minute; more, in one chart
MAX_STEPS, MAX_LANES, MAX_NAME_LETTERS = 1_440, 6, 17
LEFT, WIDTH, TOP, HEIGHT, LANE = 110, 800, 8, 110, 13  # pixels
LEGEND = (
    '<p class="legend">A-weighted levels: <span><i class="leq"></i>Leq, the mean power</span>'
    ' <span><i class="range"></i>from L90, the level exceeded for 90% of the time, up to the'
    ' maximum</span> <span><i class="s2"></i>a label was on</span></p>'
)


def level_charts(
    history: History, wanted: Filter, since: datetime, until: datetime, zone: tzinfo | None
) -> Iterator[str]:
    """A section for each source that has levels in this time."""
    where, values = wanted.of_sources()
    limits = to_milliseconds(since), to_milliseconds(until)
    query = f"SELECT min(began), max(began) FROM levels WHERE began >= ? AND began < ? AND {where}"
    first, last = next(history.rows(query, *limits, *values))
    if first is None:
        return
    charts: dict[tuple[str, str], list[tuple[list[datetime], LevelSeries]]] = defaultdict(list)
    for edges in _edges(first - first % MINUTE, last - last % MINUTE + MINUTE, zone):
        for series in level_series(history, wanted, edges):
            charts[series.source, series.unit].append((edges, series))
    for (source, unit), drawn in sorted(charts.items()):
        levels = [level for _, series in drawn for level in series.levels if level]
        # One scale for all of a source's days, so that they can be compared.
        low = 10 * floor(min(min(level.l90_db, level.leq_db) for level in levels) / 10)
        high = 10 * ceil(max(level.max_db for level in levels) / 10 + 0.01)
        yield f"\n<h2>Noise at {_text(source)}, in {unit}</h2>"
        for edges, series in drawn:
            yield f'\n<div class="year">{_caption(edges, series, zone)}'
            yield from _chart(edges, series.levels, max(low, high - 100), high, zone)
            yield "</div>"
        yield LEGEND


def _edges(began: int, ended: int, zone: tzinfo | None) -> Iterator[list[datetime]]:
    """Those of each chart."""
    if ended - began > MAX_DAYS_APART * DAY:
        step = MINUTE * ceil((ended - began) / MAX_STEPS / MINUTE)
        yield list(map(to_datetime, range(began, ended + step, step)))
        return
    for _, group in groupby(day_parts(began, ended, zone), lambda part: part.day):
        parts = list(group)
        first, last = parts[0].midnight, parts[-1].midnight + DAY
        if ended - began < 12 * HOUR:  # a short time would be lost in a whole day
            first, last = parts[0].began, parts[-1].ended
        yield list(map(to_datetime, range(first, last + 1, MINUTE)))


def _caption(edges: list[datetime], series: LevelSeries, zone: tzinfo | None) -> str:
    total = LevelSum()
    for level in filter(None, series.levels):
        total.add(*level[:4])
    whole = total.level()
    days = dict.fromkeys(f"{edge.astimezone(zone):%a %Y-%m-%d}" for edge in (edges[0], edges[-2]))
    return (
        f"<p><b>{' to '.join(days)}</b>: Leq {whole.leq_db:.1f}, maximum {whole.max_db:.1f},"
        f" mean L90 {whole.l90_db:.1f}, over {length(whole.seconds)}</p>"
    )


def _chart(
    edges: list[datetime], levels: Sequence[Level | None], low: int, high: int, zone: tzinfo | None
) -> Iterator[str]:
    """The levels' own drawing has a unit for each step from left to right, and dB downwards."""
    on = Counter(label for level in levels if level for label in level.labels)
    lanes = [label for label, _ in on.most_common(MAX_LANES)]
    lanes_top = TOP + HEIGHT + 20
    yield f'<svg class="noise" viewBox="0 0 940 {lanes_top + LANE * (len(lanes) + 1)}" role="img"'
    yield ' aria-label="noise level against time">'
    for db in range(low, high + 1, 10 if high - low <= 60 else 20):
        y = TOP + HEIGHT * (high - db) / (high - low)
        yield f'<path class="grid" d="M{LEFT} {y:.1f}h{WIDTH}"/>'
        yield f'<text class="end" x="{LEFT - 6}" y="{y + 4:.1f}">{db}</text>'
    yield from _time_axis(edges[:-1], zone)

    def down(db: float) -> str:
        return f"{high - max(low, db):.1f}"

    ranges, line = [], []
    for place, level in enumerate(levels):
        if level:
            ranges.append(f"M{place} {down(level.max_db)}h1V{down(level.l90_db)}h-1z")
            joined = place and levels[place - 1]
            line.append(f"{'V' if joined else f'M{place} '}{down(level.leq_db)}h1")
    across = WIDTH / len(levels)
    yield f'<g transform="translate({LEFT} {TOP}) scale({across:.5f} {HEIGHT / (high - low):.4f})">'
    yield f'<path class="range" d="{"".join(ranges)}"/><path class="leq" d="{"".join(line)}"/></g>'
    for lane, label in enumerate(lanes):
        places = [place for place, level in enumerate(levels) if level and label in level.labels]
        yield _lane(label, places, across, lanes_top + LANE * lane)
    if more := len(on) - len(lanes):
        y = lanes_top + LANE * len(lanes) + 9
        yield f'<text x="{LEFT}" y="{y}">and {more} rarer label{"s" * (more > 1)}</text>'
    yield "</svg>"


def _time_axis(steps: list[datetime], zone: tzinfo | None) -> Iterator[str]:
    """Round times within one day, and else the beginnings of days."""
    local = [step.astimezone(zone) for step in steps]
    if local[0].date() == local[-1].date():
        every = next(one for one in (1, 2, 5, 10, 15, 30, 60, 120, 180) if len(local) <= 9 * one)
        ticks = {
            place: f"{one:%H:%M}"
            for place, one in enumerate(local)
            if (60 * one.hour + one.minute) % every == 0
        }
    else:
        days = [
            place
            for place in range(1, len(local))
            if local[place].date() != local[place - 1].date()
        ]
        ticks = {place: f"{local[place]:%Y-%m-%d}" for place in days[:: ceil(len(days) / 8)]}
    for place, text in ticks.items():
        x = LEFT + WIDTH * place / len(local)
        yield f'<path class="grid" d="M{x:.1f} {TOP}v{HEIGHT + 4}"/>'
        yield f'<text class="middle" x="{x:.1f}" y="{TOP + HEIGHT + 14}">{text}</text>'


def _lane(label: str, places: list[int], across: float, y: int) -> str:
    """A label's name, and a mark for each step in which it was on. A step is `across` wide."""
    name, width = printable(label), f"{max(1.5, across):.1f}"
    name = name if len(name) <= MAX_NAME_LETTERS else name[: MAX_NAME_LETTERS - 1] + "…"
    marks = "".join(f"M{LEFT + across * place:.1f} {y}h{width}v10h-{width}z" for place in places)
    return (
        f'<text class="end" x="{LEFT - 6}" y="{y + 9}">{escape(name)}</text>'
        f'<path class="quiet" d="M{LEFT} {y}h{WIDTH}v10H{LEFT}z"/><path class="s2" d="{marks}"/>'
    )


def _text(text: str) -> str:
    return escape(printable(text))
