"""--test-alerts: tries every route once, and says how each did."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ....model.common.errors import UsageError, explain
from ....model.common.text import printable
from ...messages import to_json
from ...settings import Settings
from ..outbox import Undelivered
from ..webhook import Webhook
from .notices import trial_notice
from .routes import make_routes


def try_routes(settings: Settings) -> int:
    """Gives the exit status: 1 if any route failed. The webhook counts as a route."""
    notice, routes = trial_notice(), make_routes(settings).values()
    tries = {route.name: partial(route.deliver, notice) for route in routes}
    if settings.webhook.url:
        tries[Webhook.name] = partial(Webhook(settings.webhook).post, to_json(notice.line))
    if not tries:
        raise UsageError(
            "there is no route to try; add --notify URL, or [[alerts]] to the settings"
        )
    failed = False
    pool = ThreadPoolExecutor(len(tries))
    try:
        for name, failure in zip(tries, pool.map(_failure_of, tries.values()), strict=True):
            print(
                printable(f"FAILED  {name}: {failure}" if failure else f"ok      {name}"),
                flush=True,
            )
            failed |= bool(failure)
    finally:  # Ctrl-C must not leave a command running
        for route in routes:
            route.abort()
        pool.shutdown(wait=False)
    return int(failed)


def _failure_of(attempt: Callable[[], None]) -> str:
    try:
        attempt()
    except Undelivered as failure:
        return str(failure)
    except Exception as error:
        return explain(error)
    return ""
