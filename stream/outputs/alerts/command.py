"""A route that runs a program."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from ....model.common.errors import UsageError
from ...messages import to_json
from ..remote import Refused
from .notices import Notice

TAIL_BYTES = 300  # of what the program writes to standard error, kept to explain a failure
TAIL_SECONDS = 0.2


class CommandRoute:
    """Runs with no shell, and with the line as its standard input. It is never run twice for one
    notice, because it may have acted before it failed.
    """

    def __init__(self, words: list[str], timeout_seconds: float) -> None:
        if any("\0" in word for word in words):
            raise UsageError("an alert's command holds a NUL character; remove it")
        typed = os.path.expanduser(words[0])  # noqa: PTH111 - a Path would lose a leading "./"
        if not (program := shutil.which(typed)):
            shown = (words[0].split() or [""])[0]
            raise UsageError(
                f"an alert's command begins with '{shown}', which is not a program that can be "
                'run; give its path, and each argument apart: ["/path/to/program", "argument"]'
            )
        self.name = f"command {Path(program).name}"
        self._words, self._timeout = [program, *words[1:]], timeout_seconds
        self._running: set[subprocess.Popen[bytes]] = set()

    def deliver(self, notice: Notice) -> None:
        assert notice.line
        reading, writing = os.pipe()
        tail = bytearray()
        reader = threading.Thread(target=_keep_tail, args=(reading, tail), daemon=True)
        reader.start()
        try:
            status = self._run(f"{to_json(notice.line)}\n".encode(), writing)
        finally:
            os.close(writing)
        if status:
            reader.join(TAIL_SECONDS)  # a program that it started may keep the pipe open
            said = tail.decode(errors="replace").strip().rpartition("\n")[2]
            raise Refused(f"it exits with status {status}" + (f": {said}" if said else ""))

    def abort(self) -> None:
        for process in list(self._running):
            _kill(process)

    def _run(self, line: bytes, errors_to: int) -> int:
        with subprocess.Popen(
            self._words,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors_to,
            start_new_session=True,
        ) as process:
            self._running.add(process)
            try:
                process.communicate(line, self._timeout)
            except subprocess.TimeoutExpired:
                _kill(process)
                raise Refused(
                    f"it was stopped after {self._timeout:g} s (timeout_seconds)"
                ) from None
            finally:
                self._running.discard(process)
        return process.returncode


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kills the program, and those that it started."""
    if process.poll() is None:
        with suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)


def _keep_tail(descriptor: int, tail: bytearray) -> None:
    with open(descriptor, "rb", buffering=0) as pipe:
        while chunk := pipe.read(65_536):
            tail[:] = (tail + chunk)[-TAIL_BYTES:]
