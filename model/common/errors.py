"""Failures that a user can act on, and how a command reports them."""

import argparse
import importlib.util
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from .text import printable

EXTRA_MODULES = {
    "train": ("torch", "scipy", "joblib"),
    "eval": ("torch", "scipy", "joblib", "sklearn", "matplotlib"),
    "search": ("scipy", "joblib", "sklearn", "matplotlib", "cachetools", "rapidfuzz"),
    "features": ("scipy",),
    "cluster": ("distributed",),
    "camera": ("av",),
    "mqtt": ("paho",),
    "notify": ("apprise",),
    "web": ("starlette", "uvicorn"),
    "metrics": ("prometheus_client",),
    "plot": ("matplotlib",),
}


class MclnnError(Exception):
    """A failure while running. Its message names the cause and the remedy."""

    exit_status = 1


class UsageError(MclnnError):
    """Wrong arguments or settings."""

    exit_status = 2


class Parser(argparse.ArgumentParser):
    """Reports wrong usage in one line, like every other error."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")


def require(extra: str, purpose: str) -> None:
    """Names the extra to install when `purpose` cannot work without it."""
    if not all(importlib.util.find_spec(module) for module in EXTRA_MODULES[extra]):
        raise UsageError(
            f"{purpose} needs the '{extra}' extra: run pip install '.[{extra}]' in the checkout"
        )


def complain(program: str, message: object) -> None:
    print(f"{program}: {printable(' '.join(str(message).split()))}", file=sys.stderr, flush=True)


class Complaints(logging.Handler):
    def __init__(self, program: str) -> None:
        super().__init__()
        self._program = program

    def emit(self, record: logging.LogRecord) -> None:
        complain(self._program, record.getMessage())


def run_command(program: str, command: Callable[[], int | None]) -> int:
    """Runs a command, with its warnings on standard error, and gives its exit status."""
    log = logging.getLogger("mclnn")
    log.handlers, log.propagate = [Complaints(program)], False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        return command() or 0
    except KeyboardInterrupt:
        return 0
    except BrokenPipeError:
        # Python flushes standard output at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MclnnError as error:
        complain(program, error)
        return error.exit_status
    except OSError as error:
        complain(program, f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
