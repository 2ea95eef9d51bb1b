"""Sums up what was heard for a person: a line for each source, and a table for a folder."""

from collections import Counter, defaultdict

from rich.cells import cell_len, set_cell_size

from ...model.common.text import printable
from ..messages import Event, Failed, Message, Summary


def timestamp(seconds: float) -> str:
    """As in 4:05.6 or 1:04:05.6."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


class Tally:
    """Counts each source's events, to describe the source in one line when it ends."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def count(self, start: Event) -> None:
        self._counts[start.source][start.label] += 1

    def describe(self, summary: Summary) -> str:
        counts = self._counts.pop(summary.source, Counter())
        heard = [label if count == 1 else f"{label} x{count}" for label, count in counts.items()]
        dropped = f" ({summary.dropped} samples dropped)" if summary.dropped else ""
        text = ", ".join(heard) or "nothing heard"
        return printable(f"{summary.source}: {text} in {timestamp(summary.seconds)}{dropped}")


class ClosingTable:
    """What a whole folder held, label by label, and which of its files failed."""

    def __init__(self) -> None:
        self._events: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)
        self._files: dict[str, set[str]] = defaultdict(set)
        self._heard: dict[str, float] = {}  # seconds of each file
        self._failures: dict[str, str] = {}

    def note(self, message: Message) -> None:
        if isinstance(message, Event) and message.type == "end":
            self._events[message.label] += 1
            self._seconds[message.label] += message.duration or 0
            self._files[message.label].add(message.source)
        elif isinstance(message, Summary):
            self._heard[message.source] = message.seconds
        elif isinstance(message, Failed):
            self._failures[message.source] = message.error

    def lines(self, planned: int) -> list[str]:
        """`planned` is the number of files that a run to the end would have heard."""
        rows = [("label", "events", "time", "files")] if self._events else []
        for label, count in self._events.most_common():
            time = timestamp(self._seconds[label])
            rows.append((printable(label), str(count), time, str(len(self._files[label]))))
        width = max((cell_len(row[0]) for row in rows), default=0)
        lines = [
            f"{set_cell_size(label, width)}  {events:>7}  {time:>10}  {files:>6}"
            for label, events, time, files in rows
        ]
        reached = len(self._heard.keys() | self._failures.keys())
        files = counted(planned, "file") if reached >= planned else f"{reached} of {planned} files"
        total = f"{counted(self._events.total(), 'event')} in {files}"
        total += f", {timestamp(sum(self._heard.values()))} of audio"
        lines.append(total + (f"; {len(self._failures)} failed:" if self._failures else ""))
        for name, error in self._failures.items():
            lines.append(printable(f"  {error}" if name in error else f"  {name}: {error}"))
        return ["", *lines]
