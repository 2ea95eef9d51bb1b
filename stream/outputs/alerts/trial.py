"""Test notices, for --test-alerts and the page. Each route gets what its rules would send it."""

import tempfile
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
import soundfile

from ....model.common.errors import UsageError, explain
from ....model.common.labels import Severity
from ....model.common.text import printable
from ...messages import to_json
from ...settings import Alert
from ...snapshot import Setup
from ..outbox import Undelivered
from ..webhook import WebhookOutput
from .notices import Notice, Wording
from .routes import Route, make_routes, route_keys, routes_of
from .rules import labels_of
from .severity import severity_of

if TYPE_CHECKING:
    from ...links import Links

CLIP_RATE, CLIP_HZ = 16_000, 440


class Outcome(NamedTuple):
    """How one route did. Both texts are safe to show."""

    route: str
    failure: str  # "" if it took everything


def try_routes(setup: Setup) -> int:
    """Prints how every route did, and gives 1 if any failed. The webhook counts as a route."""
    settings, links = setup.settings, None
    if settings.web.address:
        from ...links import Links

        links = Links.of_page(settings.web)
    routes, wording = make_routes(settings), Wording(setup, links)
    tries = _tries(routes, settings.alerts, setup, wording)
    if settings.webhook.url and (line := wording.trial(None).line):
        tries[WebhookOutput.name] = partial(WebhookOutput(settings.webhook).post, to_json(line))
    if not tries:
        raise UsageError(
            "there is no route to try; add --notify URL, or [[alerts]] to the settings"
        )
    failed = False
    try:
        for name, failure in _side_by_side(tries):
            verdict = f"FAILED  {name}: {failure}" if failure else f"ok      {name}"
            print(verdict, flush=True)
            failed |= bool(failure)
    finally:  # Ctrl-C must not leave a command running
        for route in routes.values():
            route.abort()
    return int(failed)


def try_rule(setup: Setup, index: int, links: "Links | None" = None) -> list[Outcome]:
    """Tries the routes of `setup.settings.alerts[index]`, and waits for them."""
    alert, every_route = setup.settings.alerts[index], make_routes(setup.settings)
    routes = {key: every_route[key] for key in route_keys(alert)}
    return list(_side_by_side(_tries(routes, [alert], setup, Wording(setup, links))))


def route_names(alert: Alert) -> list[str]:
    """They hold no secret."""
    return [route.name for route in routes_of(alert)]


def _tries(
    routes: dict[Hashable, Route], alerts: list[Alert], setup: Setup, wording: Wording
) -> dict[str, Callable[[], None]]:
    """For each route, a notice as urgent as its rules' most severe label, and a clip if asked."""

    def rank(label: str) -> int:
        return get_args(Severity).index(severity_of(setup, label))

    tries: dict[str, Callable[[], None]] = {}
    for key, route in routes.items():
        own = [alert for alert in alerts if key in route_keys(alert)]
        labels = [label for one in own for label in labels_of(one, setup) if not one.digest_only]
        notice = wording.trial(max(labels, key=rank, default=None))
        with_clip = any(alert.attach_clip and key in alert.notify for alert in own)
        tries[route.name] = partial(_deliver, route, notice, with_clip=with_clip)
    return tries


def _deliver(route: Route, notice: Notice, *, with_clip: bool) -> None:
    route.deliver(notice)
    if with_clip:
        with _beep() as clip:
            try:
                route.deliver(Notice(notice.title, "Clips arrive like this beep.", clip=clip))
            except Undelivered as failure:
                raise Undelivered(f"it took the notice, but not its clip: {failure}") from None


@contextmanager
def _beep() -> Iterator[str]:
    """The path of a clip that holds nothing of the user's."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "test.flac"
        phases = 2 * np.pi * CLIP_HZ * np.arange(CLIP_RATE) / CLIP_RATE
        soundfile.write(path, 0.1 * np.sin(phases), CLIP_RATE)
        yield str(path)


def _side_by_side(tries: dict[str, Callable[[], None]]) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor(len(tries))
    try:
        for name, failure in zip(tries, pool.map(_failure_of, tries.values()), strict=True):
            yield Outcome(printable(name), printable(failure))
    finally:
        pool.shutdown(wait=False)


def _failure_of(attempt: Callable[[], None]) -> str:
    try:
        attempt()
    except Undelivered as failure:
        return str(failure)
    except Exception as error:
        return explain(error)
    return ""
