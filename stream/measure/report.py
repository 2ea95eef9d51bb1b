"""Scorecards side by side: as text, as a page, and as lines for the settings."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from rich.cells import cell_len

from ...model.common.text import printable
from ...model.network.architecture import BACKGROUND
from .scorecard import NOTHING, Scorecard

Row = dict[str, str]
GRID_COLUMNS = 20  # a confusion matrix with more is printed as a list for each label
CHOSEN_HERE = "These were chosen on this data, so they will do less well on other recordings."


def _share(value: float | None, digits: int = 0) -> str:
    return "-" if value is None else f"{value:.{digits}%}"


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{label} {count}" for label, count in counts.most_common())


def overview(cards: list[Scorecard]) -> list[Row]:
    rates = [card.false_alarms_per_hour for card in cards]
    figures = {
        "clips": [str(len(card.clips)) for card in cards],
        "summary right": [_share(card.accuracy, 1) for card in cards],
        "mean F1 of events": [_share(card.mean_f1, 1) for card in cards],
        "false alarms an hour": ["-" if rate is None else f"{rate:.1f}" for rate in rates],
    }
    return [
        {"": name} | {card.name: value for card, value in zip(cards, values, strict=True)}
        for name, values in figures.items()
    ]


def by_label(cards: list[Scorecard]) -> list[Row]:
    rows: dict[str, Row] = {}
    for card in cards:
        whose = f"{card.name} " * (len(cards) > 1)
        for label, tally in card.tallies.items():
            rows.setdefault(label, {"label": label, "clips": str(tally.clips)}).update(
                {
                    f"{whose}precision": _share(tally.precision),
                    f"{whose}recall": _share(tally.recall if label in card.thresholds else None),
                }
            )
    return list(rows.values())


def worst_clips(card: Scorecard) -> Iterator[str]:
    for clip in card.worst():
        heard = ", ".join(f"{label} ({clip.peaks[label]:.0%})" for label in clip.events)
        yield f"{clip.file}: {clip.label}, announced as {heard or 'nothing'}"


def false_alarms(card: Scorecard) -> str:
    if not card.background_seconds:
        return f"No clip is labelled '{BACKGROUND}', so false alarms an hour are not measured."
    minutes, counts = card.background_seconds / 60, _counted(card.false_alarms) or "none"
    return f"False alarms in {minutes:.1f} minutes of {BACKGROUND}: {counts}"


def settings_lines(card: Scorecard) -> list[str]:
    """TOML, to paste at the end of a settings file."""
    lines = []
    for one in card.suggestions():
        bare = re.fullmatch(r"[A-Za-z0-9_-]+", one.label)
        lines += [
            f"[labels.{one.label if bare else json.dumps(one.label, ensure_ascii=False)}]",
            f"threshold = {one.threshold}  # F1 {one.f1:.0%}, against {one.present_f1:.0%} "
            f"at {one.present_threshold:g}",
        ]
    return [f"# {CHOSEN_HERE}", *lines] if lines else ["# No other threshold does better here."]


def text(cards: list[Scorecard]) -> Iterator[str]:
    """Lines for a terminal. The overview comes last, where it stays in view."""
    for card in cards:
        yield f"{card.name}: confusion matrix, as the clips of each label that raised each label"
        yield from _confusion(card)
        yield from ("", false_alarms(card), "")
        if worst := list(worst_clips(card)):
            yield from (f"{card.name}: the worst clips", *worst, "")
        yield from (
            f"{card.name}: thresholds to paste into the settings",
            *settings_lines(card),
            "",
        )
    if labels := by_label(cards):
        yield from (*_aligned(labels), "")
    yield from _aligned(overview(cards))


def page(cards: list[Scorecard]) -> Iterator[str]:
    """Parts of an HTML report. It needs matplotlib."""
    from ...model.common.pages import image, table, tag
    from ...model.evaluation.confusion import confusion_figure

    yield from (table(rows) for rows in (overview(cards), by_label(cards)) if rows)
    for card in cards:
        rows, columns, counts = card.confusion()
        yield tag("h2", card.name)
        yield tag("p", false_alarms(card))
        yield image(confusion_figure(counts, rows, columns, "Clips", "announced"), "confusion")
        yield tag("h3", "The worst clips")
        yield from (tag("div", line) for line in worst_clips(card))
        yield tag("h3", "Thresholds to paste into the settings")
        yield from (tag("div", line) for line in settings_lines(card))


def _confusion(card: Scorecard) -> Iterator[str]:
    rows, columns, counts = card.confusion()
    if len(columns) > GRID_COLUMNS:
        yield from (f"{label}: {_counted(raised)}" for label, raised in card.raised.items())
        return
    numbers = {label: str(number) for number, label in enumerate(columns[:-1], 1)}
    headings = [*numbers.values(), NOTHING]
    yield from _aligned(
        [
            {"": f"{numbers.get(label, ''):>2} {label}"}
            | {name: str(count or ".") for name, count in zip(headings, row, strict=True)}
            for label, row in zip(rows, counts, strict=True)
        ]
    )
    if others := [f"{numbers[label]} {label}" for label in numbers if label not in rows]:
        yield f"The other columns are {', '.join(others)}."


def _aligned(rows: list[Row]) -> Iterator[str]:
    """A heading and the rows, with the first column to the left and the others to the right."""
    lines = [[printable(cell) for cell in line] for line in (rows[0], *map(dict.values, rows))]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        pads = [
            " " * (width - cell_len(x)) for width, x in zip(widths, (first, *rest), strict=True)
        ]
        yield "  ".join([first + pads[0], *map(str.__add__, pads[1:], rest)])
