"""The output that passes events through the rules, and their notices to the routes' queues."""

import logging
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from ...messages import Event, Failed, Message, Ongoing, Status, now
from ...snapshot import Delivery, Setup
from ..outbox import Outbox
from ..output import Output
from ..remote import RemoteOutbox
from .notices import Notice
from .routes import Route, make_routes, route_keys
from .rules import Deafness, Rule, hand_over_memories

log = logging.getLogger("mclnn")

QUEUE_NOTICES = 1_000
RETIRED_SECONDS = 30.0  # how long a route that a reload removed may go on with what it holds


class Queue(NamedTuple):
    """A route with an outbox of its own, so that a dead one delays no other."""

    route: Route
    outbox: Outbox[Notice]

    def close(self) -> None:
        self.outbox.close()
        self.route.abort()


class Alerts(Output):
    """Lives through reloads, and with it the cooldowns and the notices that wait."""

    name = "alerts"

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._rules: list[Rule] = []
        self._queues: dict[Hashable, Queue] = {}
        self._retired: list[tuple[Queue, float]] = []  # each with its deadline
        self._on: dict[str, Event] = {}  # the start of each event that is on, by its id
        self._live: set[str] = set()
        self._deaf: dict[str, Deafness] = {}
        self._said: set[str] = set()

    @property
    def dropped(self) -> int:
        return sum(queue.outbox.dropped for queue in self._queues.values())

    @property
    def refused(self) -> int:
        return sum(queue.outbox.refused for queue in self._queues.values())

    @property
    def backlog(self) -> int:
        return sum(len(queue.outbox) for queue in self._every_queue())

    def deliveries(self) -> list[Delivery]:
        return [
            Delivery(route.name, outbox.dropped, outbox.refused)
            for route, outbox in self._queues.values()
        ]

    def check(self, setup: Setup) -> None:
        for alert in setup.settings.alerts:
            Rule(alert, setup)
        make_routes(setup.settings)

    def configure(self, setup: Setup) -> None:
        rules = [Rule(alert, setup) for alert in setup.settings.alerts]
        hand_over_memories(self._rules, rules)
        self._rules = rules
        self._live = {source.name for source in setup.live_sources}
        self._deaf = {name: deaf for name, deaf in self._deaf.items() if name in self._live}
        for rule in rules:
            rule.memory.told_deaf &= self._live
        self._use_routes(make_routes(setup.settings))
        remarks = [*self._destinations(), *(_never_heard(rule, setup) for rule in rules)]
        for remark in dict.fromkeys(remarks):
            if remark and remark not in self._said:
                log.warning("%s", remark)
        self._said = set(remarks)

    def send(self, message: Message) -> None:
        if isinstance(message, Event) and message.type == "start":
            self._on[message.id] = message
            self._consider(message.id, 0.0)
        elif isinstance(message, Ongoing):
            self._consider(message.id, message.duration)
        elif isinstance(message, Event):
            self._consider(message.id, message.duration or 0.0)
            self._on.pop(message.id, None)
            self._dispatch(lambda rule: rule.on_end(message))
        elif isinstance(message, Status):
            self._follow_state(message)
        elif isinstance(message, Failed):
            self._follow_state(Status(message.source, "lost", message.error, now()))

    def tick(self) -> None:
        for deaf in self._deaf.values():
            self._consider_deafness(deaf)
        for queue, deadline in list(self._retired):
            if not len(queue.outbox) or self._clock() > deadline:
                self._retired.remove((queue, deadline))
                if waiting := len(queue.outbox):
                    log.warning("%s was removed; %d not delivered", queue.route.name, waiting)
                queue.close()

    def wind_down(self) -> None:
        for queue in self._every_queue():
            queue.outbox.hurry()

    def close(self) -> None:
        for queue in self._every_queue():
            queue.close()

    def _every_queue(self) -> list[Queue]:
        return [*self._queues.values(), *(queue for queue, _ in self._retired)]

    def _use_routes(self, routes: dict[Hashable, Route]) -> None:
        """A route that stays keeps its queue."""
        queues = {}
        for key, route in routes.items():
            if key in self._queues:
                queues[key] = self._queues.pop(key)
                queues[key].route.name = route.name  # its number among its namesakes may change
            else:
                queues[key] = Queue(route, RemoteOutbox(route.name, route.deliver, QUEUE_NOTICES))
        deadline = self._clock() + RETIRED_SECONDS
        self._retired += [(queue, deadline) for queue in self._queues.values()]
        self._queues = queues

    def _destinations(self) -> list[str]:
        urls = dict.fromkeys(url for rule in self._rules for url in rule.alert.notify)
        names = [self._queues[url].route.name for url in urls]
        return [f"notices go to {', and to '.join(names)}"] if names else []

    def _consider(self, event_id: str, lasted: float) -> None:
        if start := self._on.get(event_id):
            self._dispatch(lambda rule: rule.on_sound(start, lasted, self._clock()))

    def _consider_deafness(self, deaf: Deafness) -> None:
        self._dispatch(lambda rule: rule.on_deafness(deaf, self._clock(), now()))

    def _follow_state(self, status: Status) -> None:
        if status.source not in self._live:
            return
        deaf = self._deaf.pop(status.source, None)
        if status.state != "listening":
            began = Deafness(status, status.clock, self._clock())
            self._deaf[status.source] = deaf._replace(status=status) if deaf else began
        elif deaf:
            self._dispatch(lambda rule: rule.on_return(status, deaf))

    def _dispatch(self, ask: Callable[[Rule], Notice | None]) -> None:
        """Asks each rule for a notice. A route that several of them name gets only the first."""
        served: set[Hashable] = set()
        for rule in self._rules:
            if notice := ask(rule):
                keys = route_keys(rule.alert, with_command=_runs_command(rule, notice))
                for key in dict.fromkeys(keys).keys() - served:
                    self._queues[key].outbox.put(notice)
                served.update(keys)


def _runs_command(rule: Rule, notice: Notice) -> bool:
    """A program that expects sounds is told of a deaf source only if its rule asks for that."""
    if isinstance(notice.line, Status):
        return "lost_seconds" in rule.alert.model_fields_set
    return notice.clip is None


def _never_heard(rule: Rule, setup: Setup) -> str:
    """A warning for a rule that waits for labels which its sources do not report, or ""."""
    sources = [source for source in setup.sources if rule.applies_to(source.name)]
    watched = {label for source in sources for label in source.watched}
    unheard = [label for label in rule.labels if label not in watched]
    if sources and rule.alert.labels and unheard:
        return f"{rule.title} waits for {', '.join(unheard)}, which none of its sources watches"
    if sources and unheard == rule.labels:
        return f"no alert label is watched, so {rule.title} tells of no sound; set its 'labels'"
    return ""
