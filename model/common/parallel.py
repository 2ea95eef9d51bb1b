"""Where joblib's jobs run: in processes here, or on a Dask cluster."""

import argparse
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import MclnnError, require
from .processes import may_be_running

CONNECT_SECONDS = 5
PARENT_CHECK_SECONDS = 0.5


def count(text: str) -> int:
    """An argument that is 1 or more."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_argument_group("where it runs").add_mutually_exclusive_group()
    where.add_argument("--jobs", type=count, metavar="N", help="processes; default: one a core")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")


def end_with_parent(command: int) -> None:
    """A worker's initializer. The worker ends once the process `command` has, however it died."""
    # Ctrl-C reaches the workers too, but it is the command that ends them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        # A dead command keeps its id until it is waited for, but its children pass to another.
        while os.getppid() == parent and may_be_running(command):
            time.sleep(PARENT_CHECK_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, name="parent", daemon=True).start()


def _start_worker(command: int, folder: Path) -> None:
    os.chdir(folder)
    end_with_parent(command)


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Within it, `joblib.Parallel()` uses what the arguments ask for.

    SIGTERM then acts as Ctrl-C does, so that the command ends its workers and saves its work.
    """
    with _terminating_as_interrupt(), _backend(jobs, scheduler):
        yield


@contextmanager
def _terminating_as_interrupt() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only that one takes signals
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _backend(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    from joblib import parallel_config

    if not scheduler:
        # joblib keeps its workers only while these are the same, so none stays in an old folder.
        start = {"initializer": _start_worker, "initargs": (os.getpid(), Path.cwd())}
        with parallel_config("loky", n_jobs=jobs or -1, **start):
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
