"""What an alert says. Every text is fixed when it is made, so a late one keeps its own time."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal, NamedTuple

from ....model.common.labels import Severity
from ....model.common.text import printable
from ...history.records import NO_CLIP_REASONS
from ...messages import Event, Status, now
from ...settings.rules import UNKNOWN_SOUND
from ...settings.time_zone import zone_named
from ...snapshot import Setup
from ..summaries import timestamp
from .severity import severity_of

if TYPE_CHECKING:
    from ...links import Links

# "quiet" is for news that needs no action, and stays low whatever priority a URL asks for.
Urgency = Severity | Literal["quiet"]
Tone = Literal["info", "success", "warning", "failure"]  # Apprise's types of notification

# How a name of plain words reads as a place, by the first pattern that matches it.
PLACES = {
    r"upstairs|downstairs|outside|outdoors|inside|indoors": "{}",
    r"home|work": "at {}",
    r"the .*": "in {}",
    r"(.* )?(door|gate|window|entrance|camera|cam|front|back)": "at the {}",
    r"[a-z]{2,}( [a-z]{2,})*": "in the {}",
}


class Button(NamedTuple):
    """A link that acts when it is sent a POST request, and asks first when it is opened."""

    text: str
    url: str


@dataclass(frozen=True, eq=False)
class Notice:
    """One alert, in words for a person."""

    title: str
    body: str
    urgency: Urgency = "quiet"
    tone: Tone = "info"
    line: Event | Status | None = None  # what a command is given; without it, none runs
    clip: str | None = None  # the path of the audio to attach
    link: str | None = None  # opens the event on the page
    buttons: tuple[Button, ...] = ()
    outdated_at: float = math.inf  # on the monotonic clock; after that it is not worth sending


class Wording:
    """Writes the notices of one set-up."""

    def __init__(self, setup: Setup, links: "Links | None" = None) -> None:
        self._setup, self._links = setup, links
        self._sources = {source.name: source for source in setup.sources}
        self.zone = zone_named(setup.settings.time_zone)

    def heard(self, start: Event, remarks: list[str]) -> Notice:
        has_score = start.label != UNKNOWN_SOUND
        detail = f"{start.score:.0%} sure" if has_score else f"at {start.level_db:.0f} dBFS"
        body = " ".join([f"Heard {self._onset(start)}, {detail}.", *remarks])
        return self._alarm(start, body, line=start)

    def still_on(self, start: Event, lasted: float) -> Notice:
        body = f"It has gone on for {span(lasted)}. It began {self._onset(start)}."
        return self._alarm(start, body, line=None)

    def stopped(self, end: Event) -> Notice:
        name, place, lasted = self.name(end.label), self._place(end.source), end.duration or 0
        when, link = f"{self._moment(end, lasted)}, after {span(lasted)}", self._link(end.id)
        if end.interrupted:
            body = f"The audio ended {when}. The sound may still be going on."
            return Notice(f"{name} no longer heard{place}", body, "high", "failure", link=link)
        return Notice(f"{name} stopped{place}", f"It stopped {when}.", tone="success", link=link)

    def clip(self, end: Event) -> Notice:
        body = f"Heard {self._onset(end)}, for {span(end.duration or 0)}. "
        body += "Here is its clip." if end.clip else NO_CLIP_REASONS[end.no_clip or "off"]
        return Notice(self._title(end), body, clip=end.clip, link=self._link(end.id))

    def deaf(self, status: Status, since: datetime) -> Notice:
        body = f"It has been {status.state} since {self.time(since)}: {printable(status.detail)}"
        title = f"Not listening{self._place(status.source, always=True)}"
        return Notice(title, body, "normal", "failure", status, buttons=self._mute(status.source))

    def back(self, status: Status, deaf_since: datetime) -> Notice:
        gap = span((status.clock - deaf_since).total_seconds())
        body = f"It came back at {self.time(status.clock)}, after {gap} in which nothing was heard."
        title = f"Listening again{self._place(status.source, always=True)}"
        return Notice(title, body, tone="success", line=status)

    def trial(self, label: str | None) -> Notice:
        """It is as urgent as a notice of `label`, and has the same links. They do nothing."""
        clock = now()
        line = Event("start", "test", "test", 0.0, 0.0, 1.0, clock, id="test", began=clock)
        body = f"Alerts reach you here. Sent at {self.time(clock)}."
        if label is None:
            return Notice("Test: mclnn", body, line=line)
        severity = severity_of(self._setup, label)
        body += f" This is how '{self.name(label)}' will arrive."
        buttons = self._acknowledge("", severity) + self._mute("")
        return Notice("Test: mclnn", body, severity, "info", line, None, self._link(""), buttons)

    def name(self, label: str) -> str:
        return printable(self._setup.description.about(label).name)

    def time(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local:%H:%M:%S} on {local:%a} {local.day} {local:%b}"

    def _alarm(self, start: Event, body: str, line: Event | None) -> Notice:
        severity, source = severity_of(self._setup, start.label), self._sources.get(start.source)
        buttons: tuple[Button, ...] = ()
        if source and source.live:
            buttons = self._acknowledge(start.id, severity) + self._mute(start.source)
        tone: Tone = "failure" if severity == "critical" else "warning"
        link = self._link(start.id)
        return Notice(self._title(start), body, severity, tone, line, link=link, buttons=buttons)

    def _link(self, event_id: str) -> str | None:
        return self._links.url("event", event_id) if self._links else None

    def _acknowledge(self, event_id: str, severity: Severity) -> tuple[Button, ...]:
        if not self._links or severity != "critical":
            return ()
        return (Button("Acknowledge", self._links.url("acknowledge", event_id)),)

    def _mute(self, source: str) -> tuple[Button, ...]:
        if not self._links:
            return ()
        return (Button("Pause for an hour", self._links.url("mute", source)),)

    def _title(self, event: Event) -> str:
        return self.name(event.label) + self._place(event.source)

    def _place(self, name: str, *, always: bool = False) -> str:
        """The end of a title. The only live source needs none, unless the user has named it."""
        source = self._sources.get(name)
        if source and source.named:
            words = name.replace("_", " ").replace("-", " ")
            for pattern, phrase in PLACES.items():
                if re.fullmatch(pattern, words, re.IGNORECASE):
                    return f" {phrase.format(words)}"
        elif source and source.live and len(self._sources) == 1 and not always:
            return ""
        return f": {shown_source(name)}"

    def _onset(self, event: Event) -> str:
        return self._moment(event, 0)

    def _moment(self, event: Event, after_onset: float) -> str:
        if event.began:
            return f"at {self.time(event.began + timedelta(seconds=after_onset))}"
        return f"{timestamp(event.time - (event.duration or 0) + after_onset)} into the recording"


def shown_source(name: str) -> str:
    return "standard input" if name == "-" else printable(name)


def span(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if seconds >= 120 else f"{seconds:.0f} s"
