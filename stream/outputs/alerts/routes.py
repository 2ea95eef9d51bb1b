"""The ways by which a notice can leave."""

from collections.abc import Hashable
from typing import Protocol

from ....model.common.errors import UsageError, require
from ...settings import Alert, Settings
from .command import Command
from .notices import Notice


class Route(Protocol):
    """One Apprise URL, or one command. Making one checks it, and sends nothing."""

    name: str  # safe to show: it holds no token

    def deliver(self, notice: Notice) -> None:
        """Tries once, and raises what an `Outbox` understands."""

    def abort(self) -> None:
        """Ends a delivery that is under way, where it would outlive the listener."""


def route_keys(alert: Alert, *, with_command: bool = True) -> list[Hashable]:
    """What tells each of the rule's routes from any other. Rules may share a route."""
    runs = alert.command and with_command
    return [*alert.notify, *([(*alert.command, alert.timeout_seconds)] if runs else [])]


def make_routes(settings: Settings) -> dict[Hashable, Route]:
    """Every rule's routes by their keys, with names that differ."""
    routes: dict[Hashable, Route] = {}
    for alert in settings.alerts:
        if alert.attach_clip and not settings.clips.folder:
            raise UsageError("attach_clip needs clips to be kept; add --clips DIR or clips.folder")
        made: list[Route] = [_service(url, alert.attach_clip) for url in alert.notify]
        made += [Command(alert.command, alert.timeout_seconds)] if alert.command else []
        routes |= dict(zip(route_keys(alert), made, strict=True))
    names = [route.name for route in routes.values()]
    for index, route in enumerate(routes.values()):
        if earlier := names[:index].count(route.name):
            route.name += f" ({earlier + 1})"
    return routes


def _service(url: str, with_clips: bool) -> Route:
    require("notify", "a notice")
    from .service import Service

    return Service(url, with_clips=with_clips)
