"""The ways by which a notice can leave, and their queues."""

import logging
from collections.abc import Callable, Hashable
from typing import NamedTuple, Protocol

from ....model.common.errors import UsageError, require
from ...settings import Alert, Settings
from ...snapshot import Delivery
from ..remote import RemoteOutbox
from .command import CommandRoute
from .notices import Notice

log = logging.getLogger("mclnn")

QUEUE_NOTICES = 1_000
RETIRED_SECONDS = 30.0  # how long a route that a reload removed may go on with what it holds


class Route(Protocol):
    """One Apprise URL, or one command. Making one checks it, and sends nothing."""

    name: str  # safe to show: it holds no token

    def deliver(self, notice: Notice) -> None:
        """Tries once, and raises what a `RemoteOutbox` understands. Calls may overlap."""

    def abort(self) -> None:
        """Ends the deliveries that are under way, where they would outlive the listener."""


def route_keys(alert: Alert, *, with_command: bool = True) -> list[Hashable]:
    """What tells each of the rule's routes from any other. Rules may share a route."""
    command = (*alert.command, alert.timeout_seconds)
    return [*alert.notify, *([command] if alert.command and with_command else [])]


def routes_of(alert: Alert) -> list[Route]:
    """In the order of `route_keys`."""
    routes: list[Route] = [_service(url, alert.attach_clip) for url in alert.notify]
    return routes + ([CommandRoute(alert.command, alert.timeout_seconds)] if alert.command else [])


def make_routes(settings: Settings) -> dict[Hashable, Route]:
    """Every rule's routes by their keys, with names that differ."""
    routes: dict[Hashable, Route] = {}
    for alert in settings.alerts:
        if alert.attach_clip and not settings.clips.folder:
            raise UsageError("attach_clip needs clips to be kept; add --clips DIR or clips.folder")
        routes |= dict(zip(route_keys(alert), routes_of(alert), strict=True))
    names = [route.name for route in routes.values()]
    for index, route in enumerate(routes.values()):
        if earlier := names[:index].count(route.name):
            route.name += f" ({earlier + 1})"
    return routes


def _service(url: str, with_clips: bool) -> Route:
    require("notify", "a notice")
    from .service import ServiceRoute

    return ServiceRoute(url, with_clips=with_clips)


class QueuedRoute(NamedTuple):
    route: Route
    outbox: RemoteOutbox[Notice]

    def close(self) -> None:
        self.outbox.close()
        self.route.abort()


class RouteQueues:
    """An outbox for each route, so that a dead one delays no other."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._queues: dict[Hashable, QueuedRoute] = {}
        self._retired: dict[QueuedRoute, float] = {}  # each with its deadline
        self._dropped_by_retired = 0

    @property
    def backlog(self) -> int:
        return sum(len(queue.outbox) for queue in self._all())

    def deliveries(self) -> list[Delivery]:
        outboxes = (queue.outbox for queue in self._queues.values())
        deliveries = [Delivery(one.name, one.dropped, one.refused) for one in outboxes]
        dropped = self._dropped_by_retired + sum(one.outbox.dropped for one in self._retired)
        return deliveries + ([Delivery("removed routes", dropped)] if dropped else [])

    def name_of(self, key: Hashable) -> str:
        return self._queues[key].outbox.name

    def put(self, key: Hashable, notice: Notice) -> None:
        self._queues[key].outbox.put(notice)

    def use(self, routes: dict[Hashable, Route]) -> None:
        """A route that stays keeps its queue."""
        queues = {key: self._queues.pop(key) for key in routes if key in self._queues}
        for key, route in routes.items():
            if key not in queues:
                outbox = RemoteOutbox(route.name, route.deliver, QUEUE_NOTICES, self._is_outdated)
                queues[key] = QueuedRoute(route, outbox)
            queues[key].outbox.name = route.name  # its number among its namesakes may change
        self._retired |= dict.fromkeys(self._queues.values(), self._clock() + RETIRED_SECONDS)
        self._queues = queues

    def close_retired(self) -> None:
        """Closes the removed routes that are done, or whose time is up."""
        for queue, deadline in list(self._retired.items()):
            if not (waiting := len(queue.outbox)) or self._clock() > deadline:
                if waiting:
                    log.warning("%s was removed; %d not delivered", queue.outbox.name, waiting)
                queue.close()
                del self._retired[queue]
                self._dropped_by_retired += queue.outbox.dropped

    def hurry(self) -> None:
        for queue in self._all():
            queue.outbox.hurry()

    def close(self) -> None:
        for queue in self._all():
            queue.close()

    def _is_outdated(self, notice: Notice) -> bool:
        return self._clock() >= notice.outdated_at

    def _all(self) -> list[QueuedRoute]:
        return [*self._queues.values(), *self._retired]
