"""What an alert says. Every text is fixed when it is made, so a late one keeps its own time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ....model.common.text import printable
from ...messages import Event, Status, now
from ..summaries import timestamp


@dataclass(frozen=True)
class Notice:
    """One alert: words for a person, and the line that a command is given."""

    title: str
    body: str
    line: Event | Status
    tone: Literal["info", "success", "warning", "failure"]  # Apprise's types of notification
    clip: str | None = None  # the path of the audio to attach


def sound_notice(start: Event, *, lasted: float, held_back: int, rule_name: str) -> Notice:
    """`lasted` is in seconds, and is left out if it is 0."""
    body = f"Heard {_words(start.label)} {_when(start)}, {start.score:.0%} sure."
    if lasted:
        body += f" It has gone on for {_span(lasted)}."
    if held_back:
        were = "was" if held_back == 1 else "were"
        body += f" {held_back} more {were} held back since the last notice."
    if rule_name:
        body += f" Rule: {printable(rule_name)}."
    return Notice(_title(start), body, start, "warning")


def clip_notice(end: Event) -> Notice:
    body = f"The clip of {_words(end.label)} {_when(end)}, which lasted {_span(end.duration or 0)}."
    return Notice(_title(end), body, end, "info", end.clip)


def deaf_notice(status: Status, since: datetime) -> Notice:
    body = f"It has been {status.state} since {_time(since)}: {printable(status.detail)}"
    return Notice(f"Not listening: {_place(status.source)}", body, status, "failure")


def back_notice(status: Status, deaf_since: datetime) -> Notice:
    gap = _span((status.clock - deaf_since).total_seconds())
    body = f"It came back at {_time(status.clock)}, after {gap} in which nothing could be heard."
    return Notice(f"Listening again: {_place(status.source)}", body, status, "success")


def trial_notice() -> Notice:
    clock = now()
    line = Event("start", "test", "test", 0.0, 0.0, 1.0, clock, id="test", began=clock)
    return Notice("Test: mclnn", f"Alerts reach you here. Sent at {_time(clock)}.", line, "info")


def _title(event: Event) -> str:
    words = _words(event.label)
    return f"{words[:1].upper()}{words[1:]}: {_place(event.source)}"


def _words(label: str) -> str:
    return printable(label).replace("_", " ")


def _place(source: str) -> str:
    return "standard input" if source == "-" else printable(source)


def _when(event: Event) -> str:
    if event.began:
        return f"at {_time(event.began)}"
    return f"{timestamp(event.time - (event.duration or 0))} into the recording"


def _time(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local:%H:%M:%S} on {local:%a} {local.day} {local:%b}"


def _span(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if seconds >= 120 else f"{seconds:.0f} s"
