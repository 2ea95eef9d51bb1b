"""The one report of scorecards: as text, as a page, and as lines for the settings."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter

from rich.cells import cell_len

from ..common.text import printable
from ..network.architecture import BACKGROUND, Architecture
from .results import ClipResult, Scorecard, TrainingResult
from .scorer import NO_EVENT, worst

Row = dict[str, str]
GRID_COLUMNS = 20  # a confusion matrix with more is printed as a list for each label
CHOSEN_HERE = "These were chosen on this data, so they will do less well on other recordings."
# The overview's lines: where a scorecard has each figure, and how it is written.
FIGURES = {
    "summary right": ("accuracy", "{:.2%}"),
    "± over splits": ("training.spread", "{:.1%}"),
    "mean F1": ("mean_f1", "{:.1%}"),
    "segment F1": ("timed.segment_f1", "{:.1%}"),
    "event F1": ("timed.event_f1", "{:.1%}"),
    "event F1, starts only": ("timed.onset_f1", "{:.1%}"),
    "PSDS 1": ("timed.psds1", "{:.3f}"),
    "PSDS 2": ("timed.psds2", "{:.3f}"),
    "median delay": ("timed.delay_seconds", "{:.2f} s"),
    "false alarms an hour": ("false_alarms_per_hour", "{:.1f}"),
}


def text(cards: list[Scorecard]) -> Iterator[str]:
    """Lines for a terminal. The overview comes last, where it stays in view."""
    # A sweep has too many scorecards for a terminal, so their details are left to the page.
    detailed = [card for card in cards if len(cards) == 1 or not card.training]
    for card in detailed:
        yield f"{card.name}: confusion matrix, as the clips of each label that raised each label"
        yield from (*_confusion(card), "")
        for heading, lines in _sections(card).items():
            yield from (f"{card.name}: {heading}", *lines, "")
    if labels := _by_label(detailed):
        yield from (*aligned(labels), "")
    yield from aligned(_overview(cards))


def page(cards: list[Scorecard], more: Callable[[Scorecard], Iterator[str]]) -> Iterator[str]:
    """Parts of an HTML report. `more` gives further parts for each card. It needs matplotlib."""
    from ..common.pages import image, table, tag
    from . import plots

    yield table(_overview(cards))
    if trained := {card.name: card.training for card in cards if card.training}:
        yield table([_network_row(*one) for one in trained.items()])
        yield tag("p", "Times are CPU time. Weights count those that a mask hides.")
        for parameter in dict.fromkeys(one.parameter for one in trained.values() if one.parameter):
            yield image(plots.sweep(parameter, cards), f"sweep of {parameter}")
        yield image(plots.run_times(trained), "run times")
    for card in cards:
        yield tag("h2", card.name)
        if labels := _by_label([card]):
            yield table(labels)
        yield image(plots.confusion(card.confusion), "confusion matrix")
        if card.curves:
            yield image(plots.recall_curves(card), "recall against false alarms")
        for heading, lines in _sections(card).items():
            yield from (tag("h3", heading.capitalize()), *(tag("div", line) for line in lines))
        if card.training:
            yield image(plots.learning_curves(card.training), "learning curves")
        elif clips := worst(card.clips):
            yield tag("h3", "The worst clips, on their spectrograms")
            yield image(plots.spectrograms(clips), "spectrograms of the worst clips")
        yield from more(card)


def counted(counts: Mapping[str, int]) -> str:
    """As in 'dog 3, cat 1'."""
    return ", ".join(f"{label} {n}" for label, n in Counter(counts).most_common() if n)


def aligned(rows: list[Row]) -> Iterator[str]:
    """A heading and the rows, with the first column to the left and the others to the right."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [columns, *([row.get(column, "-") for column in columns] for row in rows)]
    lines = [[printable(cell) for cell in line] for line in cells]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        first, *pads = (" " * (n - cell_len(x)) for n, x in zip(widths, line, strict=True))
        yield "  ".join([line[0] + first, *map(str.__add__, pads, line[1:])])


def _figure(owner: object, path: str, form: str) -> str:
    try:
        value = attrgetter(path)(owner)
    except AttributeError:  # a part of the path is None
        value = None
    return "-" if value is None else form.format(value)


def _overview(cards: list[Scorecard]) -> list[Row]:
    """A column for each model; or a row for each, where they may be many."""
    lines = {"clips": [str(len(card.clips)) for card in cards]}
    if cards[0].timed:
        lines = {"annotations": [str(sum(x.clips for x in one.labels.values())) for one in cards]}
    for name, (path, form) in FIGURES.items():
        if set(values := [_figure(card, path, form) for card in cards]) != {"-"}:
            lines[name] = values
    names = [card.name for card in cards]
    if cards[0].training:
        return [{"": one} | {x: lines[x][n] for x in lines} for n, one in enumerate(names)]
    return [{"": line} | dict(zip(names, lines[line], strict=True)) for line in lines]


def _by_label(cards: list[Scorecard]) -> list[Row]:
    rows: dict[str, Row] = {}
    for card in cards:
        whose = f"{card.name} " * (len(cards) > 1)
        for label, counts in card.labels.items():
            size = {"annotations" if card.timed else "clips": str(counts.clips)}
            row = rows.setdefault(label, {"label": label} | size)
            row[f"{whose}precision"] = _figure(counts, "precision", "{:.0%}")
            row[f"{whose}recall"] = f"{counts.recall:.0%}"
            if card.timed and len(cards) == 1:
                timed = card.timed.labels[label]
                row["segment F1"] = f"{timed.segment_f1:.0%}"
                row["event F1"] = f"{timed.event_f1:.0%}"
                row["delay"] = _figure(timed, "delay_seconds", "{:.2f} s")
    return list(rows.values())


def _network_row(name: str, training: TrainingResult) -> dict[str, object]:
    """The columns of the paper's Table 11."""
    network = Architecture.model_validate(training.preset["network"])
    return {
        "experiment": name,
        "vote": training.vote,
        "splits": len(training.splits),
        "m": len(network.layers),
        "n": ", ".join(str(layer.order) for layer in network.layers),
        "k": network.extra_frames,
        "q": network.segment_frames,
        "weights": f"{training.splits[0].weights:,}",
        "epoch (s)": f"{training.epoch_seconds:.1f}",
        "test clip (ms)": f"{1000 * training.clip_seconds:.1f}",
    }


def _sections(card: Scorecard) -> dict[str, list[str]]:
    """The lines under each heading."""
    sections = {"the worst clips": [_mistake(clip) for clip in worst(card.clips)]}
    if not card.training:
        counts = counted(card.false_alarms) or "none"
        sections["false alarms"] = [
            f"In {card.background_seconds / 60:.1f} minutes: {counts}"
            if card.background_seconds
            else f"They are not measured, since no clip is labelled '{BACKGROUND}'."
        ]
        sections["thresholds to paste into the settings"] = _settings_lines(card)
    return {heading: lines for heading, lines in sections.items() if lines}


def _mistake(clip: ClipResult) -> str:
    heard = [f"{one} ({clip.peaks[one]:.0%})" if clip.peaks else one for one in clip.events]
    where = clip.file if clip.start is None else f"{clip.file} at {clip.start:.1f} s"
    return f"{where}: {clip.label}, announced as {', '.join(heard) or 'nothing'}"


def _settings_lines(card: Scorecard) -> list[str]:
    """TOML, to paste at the end of a settings file."""
    lines = []
    for one in card.suggestions:
        bare = re.fullmatch(r"[A-Za-z0-9_-]+", one.label)
        lines += [
            f"[labels.{one.label if bare else json.dumps(one.label, ensure_ascii=False)}]",
            f"threshold = {one.threshold}  # F1 {one.f1:.0%}, against {one.present_f1:.0%} "
            f"at {one.present_threshold:g}",
        ]
    return [f"# {CHOSEN_HERE}", *lines] if lines else ["# No other threshold does better here."]


def _confusion(card: Scorecard) -> Iterator[str]:
    columns = card.confusion.announced
    rows = dict(zip(card.confusion.true, card.confusion.counts, strict=True))
    if len(columns) > GRID_COLUMNS:
        for label, row in rows.items():
            yield f"{label}: {counted(dict(zip(columns, row, strict=True)))}"
        return
    numbers = {label: str(number) for number, label in enumerate(columns[:-1], 1)}
    headings = [*numbers.values(), NO_EVENT]
    yield from aligned(
        [
            {"": f"{numbers.get(label, ''):>2} {label}"}
            | {name: str(count or ".") for name, count in zip(headings, row, strict=True)}
            for label, row in rows.items()
        ]
    )
    if others := [f"{numbers[label]} {label}" for label in numbers if label not in rows]:
        yield f"The other columns are {', '.join(others)}."
