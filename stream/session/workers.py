"""Processes that hear recordings on the other cores.

A worker runs `main`, in a process of its own. It reads pickles from its standard input: first its
`Orders`, then one source at a time. It writes a pickled `Report` after each turn of its loop. When
its standard input closes, it ends the recording that it is hearing and exits. So it cannot outlive
the command, however that ends.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import IO, NamedTuple

from ..controls import Controls
from ..engines.models import open_model
from ..messages import Failed, Message
from ..settings import Settings
from ..sources.base import Source
from ..sources.reader import Arrivals
from ..stages.source_stages import Extras
from .loop import Session
from .recordings import Recording, RecordingQueue

log = logging.getLogger("mclnn")

BYTES_PER_WORKER = 1 << 20  # with less than this for each, they would be done before it starts
STOP_SECONDS = 0.7
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Orders(NamedTuple):
    """How a worker is to hear every recording."""

    model_file: str
    settings: Settings
    duration: float
    extras: Extras


class Report(NamedTuple):
    """What came of one turn of a worker's loop."""

    messages: list[Message]
    warnings: list[str]
    share: float
    done: bool


def worker_count(recordings: Sequence[Source], jobs: int | None) -> int:
    """How many processes should help the command's own, of `jobs` in all, or of one a core."""
    if jobs is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        jobs = min(cores or 1, sum(source.size for source in recordings) // BYTES_PER_WORKER)
    return max(0, min(jobs, len(recordings)) - 1)


class Worker:
    """The command's side of one worker: a thread that hands it recordings from the queue."""

    def __init__(self, orders: Orders, queue: RecordingQueue, wake: Callable[[], None]) -> None:
        self._orders, self._queue, self._wake = orders, queue, wake
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD,
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        self._busy = self._stopped = False
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Has it end its recording where it is."""
        assert self._process.stdin
        self._stopped = True
        with suppress(OSError):
            self._process.stdin.close()

    def close(self, deadline: float) -> None:
        if self._busy:
            self._thread.join(max(0, deadline - time.monotonic()))
        self._process.kill()
        self._process.wait()

    def _run(self) -> None:
        orders, reports, recording = self._process.stdin, self._process.stdout, None
        assert orders and reports
        try:
            _send(orders, self._orders)
            pickle.load(reports)  # it is ready; until now, the others took every recording
            while recording := self._queue.claim():
                self._busy = True
                _send(orders, recording.source)
                self._relay(reports, recording)
                self._busy = False
            self.stop()
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            if recording:
                name = recording.source.name
                failed = Failed(name, f"cannot read {name}: the process that heard it has died")
                self._queue.add(recording, [] if self._stopped else [failed], 1, done=True)
                self._wake()
            elif not self._stopped:
                log.warning("a process for hearing recordings did not start; going on without it")
        finally:
            reports.close()

    def _relay(self, reports: IO[bytes], recording: Recording) -> None:
        while not recording.done:
            self._queue.wait_for_room(recording)
            report: Report = pickle.load(reports)
            for warning in report.warnings:
                log.warning("%s", warning)
            self._queue.add(recording, report.messages, report.share, report.done)
            if report.messages or report.done:
                self._wake()


def close_workers(workers: list[Worker]) -> None:
    """Ends them side by side. Their last messages are in the queue afterwards."""
    deadline = time.monotonic() + STOP_SECONDS
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.close(deadline)


def _send(pipe: IO[bytes], value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def main() -> None:
    try:
        _serve()
    finally:
        os._exit(0)  # Python's clean-up would wait for the thread that reads standard input


def _serve() -> None:
    # A library that printed would corrupt the reports, so they take a descriptor of their own.
    reports = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    records: SimpleQueue[logging.LogRecord] = SimpleQueue()
    log.addHandler(QueueHandler(records))
    orders: Orders = pickle.load(sys.stdin.buffer)
    model, arrivals = open_model(orders.model_file), Arrivals()
    settings = orders.settings.model_copy(update={"provider": "cpu"})
    controls = Controls(arrivals.wake)
    sources: SimpleQueue[Source | None] = SimpleQueue()

    def read_sources() -> None:
        try:
            while True:
                sources.put(pickle.load(sys.stdin.buffer))
        finally:
            controls.stop()
            sources.put(None)

    def report(messages: list[Message], share: float, done: bool) -> None:
        warnings = [records.get().getMessage() for _ in range(records.qsize())]
        _send(reports, Report(messages, warnings, share, done))

    threading.Thread(target=read_sources, daemon=True).start()
    _send(reports, "ready")
    while source := sources.get():
        session = Session(
            model, settings, [source], arrivals, duration=orders.duration, extras=orders.extras
        )
        while session.running and not controls.stopping:
            messages, progress = session.turn(), session.recordings.progress()
            report(messages, progress.share if progress else 0, done=False)
        report(session.finish(), 1, done=True)
