"""Hears recordings on several cores, by mapping `hear_recordings` over a pool of processes.

A worker appends its recording's messages to a temporary file, which the command reads when it is
that recording's turn. So no worker waits for another, and memory does not grow with a recording.
"""

import logging
import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from logging.handlers import QueueHandler
from multiprocessing import get_context
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ...model.common.errors import explain
from ...model.common.parallel import end_with_parent
from ...model.common.processes import usable_cores
from ..engines.models import open_model
from ..messages import Failed
from ..settings import Settings
from ..sources.base import Source
from ..sources.reader import Arrivals
from ..stages.source_stages import Extras
from .recordings import WAIT_SECONDS, HeardPart, Hearing, hear_recordings

log = logging.getLogger("mclnn")

BYTES_PER_PROCESS = 16 << 20  # with less for each, one process is done before the others start
AHEAD_PER_PROCESS = 8  # how many recordings each may be ahead of the one whose turn it is
WAITS_AFTER_STOP = 7  # then a worker that has not ended its recording is given up


class WorkerOrders(NamedTuple):
    """A `Hearing` that can be sent to another process."""

    model_file: str
    settings: Settings
    duration: float
    extras: Extras


def process_count(recordings: Sequence[Source], jobs: int | None) -> int:
    """`jobs`, or else one for each core that has enough to do."""
    if jobs is None:
        jobs = min(usable_cores(), sum(source.size for source in recordings) // BYTES_PER_PROCESS)
    return max(1, min(jobs, len(recordings)))


def hear_in_processes(
    sources: Sequence[Source], orders: WorkerOrders, processes: int, stopping: Callable[[], bool]
) -> Generator[HeardPart, None, None]:
    """The same parts as `hear_recordings` gives.

    A process that dies takes its whole pool with it. One process then hears the rest, so that a
    recording which kills it fails alone.
    """
    waiting = deque(sources)
    while waiting and not stopping():
        begun = False  # whether any message of the first waiting recording has gone out
        try:
            for part in _map(list(waiting), orders, processes, stopping):
                begun = not part.done and (begun or bool(part.messages))
                if part.done:
                    waiting.popleft()
                yield part
        except (OSError, BrokenExecutor) as error:
            if waiting and not stopping() and (begun or processes == 1):
                name = waiting.popleft().name
                cause = explain(error) if isinstance(error, OSError) else "its process has died"
                yield HeardPart([Failed(name, f"cannot hear {name}: {cause}")], 1, done=True)
            processes = 1


def _map(
    sources: list[Source], orders: WorkerOrders, processes: int, stopping: Callable[[], bool]
) -> Iterator[HeardPart]:
    with TemporaryDirectory(prefix="mclnn-") as folder, _pool(processes) as pool:
        stop_file, tasks = Path(folder, "stop"), list[Future[None]]()
        for turn in range(len(sources)):
            for source in sources[len(tasks) : turn + AHEAD_PER_PROCESS * processes]:
                (file := Path(folder, str(len(tasks)))).touch()
                with _deaf_to_ctrl_c(), suppress(BrokenExecutor):  # a task will raise it in turn
                    tasks.append(pool.submit(_hear_into, source, orders, file, stop_file))
            if turn == len(tasks):
                raise BrokenExecutor
            yield from _follow(tasks[turn], Path(folder, str(turn)), stop_file, stopping)
            if stopping():
                return


def _follow(
    task: Future[None], path: Path, stop_file: Path, stopping: Callable[[], bool]
) -> Iterator[HeardPart]:
    """Reads a worker's file as it grows, and removes it at the end."""
    share, waits_left = 0.0, WAITS_AFTER_STOP
    with path.open("rb") as file:
        while waits_left:
            if stopping():
                stop_file.touch()
            was_over, position = task.done(), file.tell()
            try:
                part, warnings = pickle.load(file)
            except (EOFError, pickle.UnpicklingError):  # the rest is not written yet
                if was_over:
                    task.result()
                    break
                waits_left -= stopping()
                file.seek(position)
                wait([task], WAIT_SECONDS)
                part, warnings = HeardPart([], share, done=False), []
            for warning in warnings:
                log.warning("%s", warning)
            share = part.share
            yield part
            if part.done:
                break
    with suppress(OSError):  # on Windows, while the worker still has it open
        path.unlink()


@contextmanager
def _pool(processes: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(processes, get_context("spawn"), _start_worker, (os.getpid(),))
    try:
        yield pool
    finally:
        for process in list(pool._processes.values()):  # `kill_workers`, from Python 3.14 on
            process.kill()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A worker that starts meanwhile inherits this, so Ctrl-C cannot hit it while it imports."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


# The rest runs in the workers.

_warnings: SimpleQueue[logging.LogRecord] = SimpleQueue()
_open_model_once = cache(open_model)


def _start_worker(command: int) -> None:
    end_with_parent(command)
    os.dup2(2, 1)  # standard output is for the command's lines alone
    log.addHandler(QueueHandler(_warnings))


def _hear_into(source: Source, orders: WorkerOrders, path: Path, stop_file: Path) -> None:
    settings = orders.settings.model_copy(update={"provider": "cpu"})
    hearing = Hearing(_open_model_once(orders.model_file), settings, extras=orders.extras)
    pipeline = hearing.pipeline(files=1)
    with path.open("ab") as file:
        for part in hear_recordings(
            [source], pipeline, orders.duration, Arrivals(), stop_file.exists
        ):
            warnings = [_warnings.get().getMessage() for _ in range(_warnings.qsize())]
            pickle.dump((part, warnings), file)
            file.flush()
