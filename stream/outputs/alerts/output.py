"""The output that passes events through the rules, and their notices to the routes' queues."""

import logging
import time
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...history.filters import Filter
from ...messages import Acknowledged, Event, Failed, Message, Ongoing, Pause, Status, Summary, now
from ...snapshot import Delivery, Setup
from ..output import Output
from .digest import last_digest_time
from .notices import Notice, Wording
from .routes import RouteQueues, make_routes, route_keys
from .rules import AlertRule, OpenEvent, Outage, hand_over_memories, title_of

if TYPE_CHECKING:
    from ...links import Links

log = logging.getLogger("mclnn")

LONGEST_TICK = timedelta(seconds=10)  # if more passes between two ticks, the machine slept


class Alerts(Output):
    """Lives through reloads, and with it the cooldowns and the notices that wait."""

    name = "alerts"

    def __init__(
        self,
        links: "Links | None" = None,
        *,
        clock: Callable[[], float] = time.monotonic,
        calendar: Callable[[], datetime] = now,
    ) -> None:
        self._links, self._clock, self._calendar = links, clock, calendar
        self._rules: list[AlertRule] = []
        self._queues = RouteQueues(clock)
        self._on: dict[str, OpenEvent] = {}  # by id
        self._states: dict[str, Status | None] = {}  # of each live source, as it last changed
        self._outages: dict[str, Outage] = {}
        self._muted: set[str] = set()
        self._ticked: datetime | None = None
        self._said: set[str] = set()

    @property
    def dropped(self) -> int:
        return sum(delivery.dropped for delivery in self.deliveries())

    @property
    def refused(self) -> int:
        return sum(delivery.refused for delivery in self.deliveries())

    @property
    def backlog(self) -> int:
        return self._queues.backlog

    @property
    def failed(self) -> bool:
        return bool(self.dropped)

    def deliveries(self) -> list[Delivery]:
        return self._queues.deliveries()

    def check(self, setup: Setup) -> None:
        wording = Wording(setup)
        for alert in setup.settings.alerts:
            AlertRule(alert, setup, wording)
        make_routes(setup.settings)

    def configure(self, setup: Setup) -> None:
        self._wording = Wording(setup, self._links)
        rules = [AlertRule(alert, setup, self._wording) for alert in setup.settings.alerts]
        hand_over_memories(self._rules, rules)
        self._rules = rules
        self._states = {one.name: self._states.get(one.name) for one in setup.live_sources}
        self._muted &= self._states.keys()
        self._outages = {name: one for name, one in self._outages.items() if name in self._states}
        for memory in (rule.memory for rule in rules):
            for removed in memory.told_deaf.keys() - self._states.keys():
                del memory.told_deaf[removed]
        for rule in self._digest_rules():
            if setup.settings.history.file and not rule.memory.digest.has_begun:
                self._recall_digest(rule, Path(setup.settings.history.file).expanduser())
        self._queues.use(make_routes(setup.settings))
        remarks = [*self._destinations(), *(_never_heard(rule, setup) for rule in rules)]
        for remark in dict.fromkeys(remarks):
            if remark and remark not in self._said:
                log.warning("%s", remark)
        self._said = set(remarks)

    def send(self, message: Message) -> None:
        match message:
            case Event(type="start"):
                self._on[message.id] = OpenEvent(message, message.level_db)
                for rule in self._digest_rules():
                    if rule.is_about(message):
                        rule.memory.digest.count(message)
                self._consider(message.id, 0.0, message.level_db)
            case Ongoing():
                self._consider(message.id, message.duration, message.level_db)
            case Event():
                self._consider(message.id, message.duration or 0.0, message.level_db)
                self._end(message)
            case Acknowledged() if message.id in self._on:
                self._on[message.id].acknowledged = True
            case Pause(kind="mute"):
                (self._muted.add if message.on else self._muted.discard)(message.source)
            case Status():
                self._follow_state(message)
            case Summary() | Failed():
                detail = message.error if isinstance(message, Failed) else "its audio has ended"
                self._follow_state(Status(message.source, "lost", detail, self._calendar()))

    def tick(self) -> None:
        moment = self._calendar()
        for source, outage in self._outages.items():
            if source not in self._muted:
                self._consider_outage(outage, moment)
        if self._ticked and moment - self._ticked > LONGEST_TICK:
            for source in self._states:
                self._add_gap(source, "suspended", self._ticked, moment)
        self._ticked = moment
        for rule in self._digest_rules():  # each has counts of its own, so none is left out
            self._dispatch(partial(self._digest_if_due, moment=moment), [rule])
        self._queues.close_retired()

    def wind_down(self) -> None:
        self._queues.hurry()

    def close(self) -> None:
        self._queues.close()

    def _destinations(self) -> list[str]:
        urls = dict.fromkeys(url for rule in self._rules for url in rule.alert.notify)
        names = [self._queues.name_of(url) for url in urls]
        return [f"notices go to {', and to '.join(names)}"] if names else []

    def _consider(self, event_id: str, lasted: float, level_db: float) -> None:
        if event := self._on.get(event_id):
            event.lasted, event.level_db = lasted, max(event.level_db, level_db)
            muted = event.start.source in self._muted
            self._dispatch(lambda rule: rule.on_sound(event, self._clock(), muted=muted))

    def _end(self, end: Event) -> None:
        self._on.pop(end.id, None)
        self._dispatch(lambda rule: rule.stop_notice(end))
        self._dispatch(lambda rule: rule.clip_notice(end, muted=end.source in self._muted))
        for rule in self._rules:
            rule.forget(end)

    def _consider_outage(self, outage: Outage, moment: datetime) -> None:
        self._dispatch(lambda rule: rule.on_outage(outage, self._clock(), moment))

    def _follow_state(self, status: Status) -> None:
        if (source := status.source) not in self._states:
            return
        before = self._states[source]
        if not before or before.state != status.state:
            self._states[source] = status
            if before and before.state != "listening":
                self._add_gap(source, before.state, before.clock, status.clock)
        outage = self._outages.pop(source, Outage(status, status.clock, self._clock()))
        if status.state in ("lost", "silent"):
            self._outages[source] = outage._replace(status=status)
        elif status.state == "listening":
            self._dispatch(lambda rule: rule.on_return(status))

    def _digest_rules(self) -> Iterator[AlertRule]:
        return (rule for rule in self._rules if rule.alert.digest_at and self._states)

    def _recall_digest(self, rule: AlertRule, history: Path) -> None:
        moment, sources = self._calendar(), tuple(filter(rule.applies_to, self._states))
        since = last_digest_time(rule.alert.digest_at, moment, self._wording.zone)
        if sources and rule.labels:  # an empty filter would mean all
            wanted = Filter(labels=tuple(rule.labels), sources=sources)
            rule.memory.digest.recall(history, wanted, since, moment)

    def _add_gap(self, source: str, state: str, began: datetime, ended: datetime) -> None:
        for rule in self._digest_rules():
            if rule.applies_to(source):
                rule.memory.digest.add_gap(source, state, began, ended)

    def _digest_if_due(self, rule: AlertRule, moment: datetime) -> Notice | None:
        digest = rule.memory.digest
        if not digest.is_due(rule.alert.digest_at, moment, self._wording.zone):
            return None
        for source, status in self._states.items():  # the gaps that are not over
            if status and status.state != "listening" and rule.applies_to(source):
                digest.add_gap(source, status.state, status.clock, moment)
        return digest.notice(self._wording, moment)

    def _dispatch(
        self, ask: Callable[[AlertRule], Notice | None], rules: list[AlertRule] | None = None
    ) -> None:
        """Asks each rule for a notice. A route that several of them name gets only the first."""
        served: set[Hashable] = set()
        for rule in rules or self._rules:
            if notice := ask(rule):
                keys = route_keys(rule.alert, with_command=_runs_command(rule, notice))
                for key in dict.fromkeys(keys).keys() - served:
                    self._queues.put(key, notice)
                served.update(keys)


def _runs_command(rule: AlertRule, notice: Notice) -> bool:
    """A program that expects sounds is told of a deaf source only if its rule asks for that."""
    if isinstance(notice.line, Status):
        return "lost_seconds" in rule.alert.model_fields_set
    return notice.line is not None


def _never_heard(rule: AlertRule, setup: Setup) -> str:
    """A warning for a rule that waits for labels which its sources do not report, or ""."""
    sources = [source for source in setup.sources if rule.applies_to(source.name)]
    watched = {label for source in sources for label in source.watched}
    unheard, title = [label for label in rule.labels if label not in watched], title_of(rule.alert)
    if sources and rule.alert.labels and unheard:
        return f"{title} waits for {', '.join(unheard)}, which none of its sources watches"
    if sources and unheard == rule.labels:
        return f"no alert label is watched, so {title} tells of no sound; set its 'labels'"
    return ""
