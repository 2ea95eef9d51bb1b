"""Runs the product's commands as a user does."""

import json
import logging
import signal
import subprocess
import threading
import time

from .needs import BIN


def run(command, *arguments, status=0, **options):
    result = subprocess.run(
        [BIN / f"mclnn-{command}", *map(str, arguments)],
        capture_output=True,
        timeout=900,
        **({"input": b""} | options),
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


def refused(command, *arguments, status=2, **options):
    """The one line that a failing command prints."""
    result = run(command, *arguments, status=status, **options)
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    return line


def run_here(capfd, *arguments, status=0):
    """mclnn-listen in this process, which saves its start. Gives what `capfd` caught."""
    from mclnn.stream.cli import main

    log = logging.getLogger("mclnn")
    before = log.handlers, log.propagate, logging.lastResort
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.getsignal(number) for number in numbers}
    try:
        result = main(list(map(str, arguments)))
    finally:
        log.handlers, log.propagate, logging.lastResort = before
        for number, handler in handlers.items():
            signal.signal(number, handler)
    caught = capfd.readouterr()
    assert result == status, caught.err
    return caught


def refused_here(capfd, *arguments, status=2):
    caught = run_here(capfd, *arguments, status=status)
    [line] = caught.err.splitlines()
    assert caught.out == ""
    return line


def listen(*arguments, **options):
    output = run("listen", "--json", *arguments, **options).stdout
    return [json.loads(line) for line in output.splitlines()]


def matching(lines, **fields):
    return [line for line in lines if fields.items() <= line.items()]


def started(lines, **fields):
    return [line["label"] for line in matching(lines, type="start", **fields)]


def until(condition, seconds=60, explain=str):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s: {explain()}"
        time.sleep(0.02)
    return value


class Listening:
    """`mclnn-listen --json`, left running."""

    def __init__(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [BIN / "mclnn-listen", "--json", *map(str, arguments)]
        self.process = subprocess.Popen(command, **pipes, **options)
        self.lines, self.errors = [], []
        self._readers = [
            threading.Thread(target=self._read, args=reader, daemon=True)
            for reader in (
                (self.process.stdout, self.lines, self.parse),
                (self.process.stderr, self.errors, bytes.decode),
            )
        ]
        for reader in self._readers:
            reader.start()

    def parse(self, text):
        return json.loads(text)

    @staticmethod
    def _read(pipe, into, convert):
        for line in pipe:
            into.append(convert(line))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def expect(self, count=1, seconds=60, **fields):
        """Waits for the `count`th line with these fields."""
        return until(
            lambda: matching(self.lines, **fields)[count - 1 :],
            seconds,
            lambda: f"{fields} in {self.lines[-10:]} {self.errors}",
        )[0]

    def stop(self, number=signal.SIGINT, status=0):
        """benchmarks.loop holds this to 3 s. Here the machine may be busy, so it gets longer."""
        self.process.send_signal(number)
        self.finish(seconds=20, status=status)

    def finish(self, seconds=60, status=0):
        assert self.process.wait(seconds) == status, self.errors
        for reader in self._readers:
            reader.join(5)
        assert not any("Traceback" in line for line in self.errors), self.errors
