"""Where joblib's jobs run: in processes here, or on a Dask cluster."""

import argparse
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import MclnnError, require

CONNECT_SECONDS = 5


def count(text: str) -> int:
    """An argument that is 1 or more."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=count, metavar="N", help="processes; default: one a core")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Within it, `joblib.Parallel()` uses what the arguments ask for."""
    from joblib import parallel_config

    if not scheduler:
        # Ctrl-C reaches the workers too, but it is this process that ends them.
        deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        with parallel_config("loky", n_jobs=jobs or -1, **deaf):
            yield
        return
    require("cluster", "--scheduler")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise MclnnError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise MclnnError(f"the Dask scheduler at {scheduler} has no workers") from error
        with parallel_config(backend="dask", n_jobs=-1):
            yield
