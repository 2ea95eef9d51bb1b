"""Failures that a user can act on, and how a command reports them."""

import argparse
import importlib.util
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from .stderr import standard_error
from .text import printable, without_password

TRACEBACK_VARIABLE = "MCLNN_TRACEBACK"

EXTRA_MODULES = {
    "train": ("torch", "scipy", "joblib"),
    "teachers": ("transformers", "huggingface_hub", "safetensors", "sklearn"),
    "eval": ("torch", "scipy", "joblib", "sklearn", "matplotlib"),
    "search": ("scipy", "joblib", "sklearn", "matplotlib", "cachetools", "rapidfuzz"),
    "annotations": ("psds_eval", "mir_eval", "sklearn", "matplotlib"),
    "features": ("scipy",),
    "cluster": ("distributed",),
    "mqtt": ("paho",),
    "notify": ("apprise",),
    "web": ("starlette", "uvicorn", "tomlkit", "itsdangerous"),
    "metrics": ("prometheus_client",),
    "plot": ("matplotlib",),
}


class MclnnError(Exception):
    """A failure while running. Its message names the cause and the remedy."""

    exit_status = 1


class UsageError(MclnnError):
    """Wrong arguments or settings."""

    exit_status = 2


def without_urls(text: str) -> str:
    """`text` with each URL cut to its scheme. A notice's token can be its host or its path."""
    return re.sub(r"://\S*[^\s'\",)]", "://***", without_password(text))


class Parser(argparse.ArgumentParser):
    """Every command's parser. It has --version, and reports wrong usage in one line.

    `examples` maps arguments to what they do, and ends the help. Give a command's flags in
    groups, with `add_argument_group`.
    """

    def __init__(self, *, examples: Mapping[str, str] | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._examples = examples or {}
        self.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")

    def format_help(self) -> str:
        shown = "".join(
            f"  {self.prog} {arguments}".rstrip() + f"\n      {purpose}\n"
            for arguments, purpose in self._examples.items()
        )
        return super().format_help() + (f"\nexamples:\n{shown}" if shown else "")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{without_urls(message)}; see {self.prog} --help")


class _ShowVersion(argparse.Action):
    """Looks the version up only when it is asked for, because that is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print(parser.prog, version("mclnn"))
        parser.exit()


def require(extra: str, purpose: str) -> None:
    """Names the extra to install when `purpose` cannot work without it."""
    if not all(importlib.util.find_spec(module) for module in EXTRA_MODULES[extra]):
        raise UsageError(
            f"{purpose} needs the '{extra}' extra: run pip install '.[{extra}]' in the checkout"
        )


def explain(error: Exception) -> str:
    """The cause of any failure in a user's words, after the path if the failure names one."""
    if isinstance(error, MclnnError):
        return str(error)
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        named = isinstance(error.filename, str | bytes | os.PathLike)
        return f"{os.fsdecode(error.filename)}: {cause}" if named else cause
    if isinstance(error, UnicodeEncodeError):
        return f"'{error.object[:200]}' is not valid {error.encoding} text; rename it"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return f"{error} ({type(error).__name__}; {TRACEBACK_VARIABLE}=1 shows where it arose)"


def complain(program: str, message: object) -> None:
    """Writes one line to standard error. It does not block, even if nobody reads that."""
    standard_error.write_line(f"{program}: {printable(' '.join(str(message).split()))}")


class WarningPrinter(logging.Handler):
    """Turns each warning into one line on standard error."""

    def __init__(self, program: str) -> None:
        super().__init__(logging.WARNING)
        self._program = program

    def emit(self, record: logging.LogRecord) -> None:
        complain(self._program, record.getMessage())


def run_command(program: str, command: Callable[[], int | None]) -> int:
    """The edge of every command: gives its exit status, and turns any failure into one line."""
    log = logging.getLogger("mclnn")
    log.handlers, log.propagate = [WarningPrinter(program)], False
    # What libraries have to say takes the same way, so that it cannot block either.
    logging.lastResort = WarningPrinter(program)
    warnings.showwarning = lambda message, *_, **__: complain(program, message)
    output_is_lost = sys.stdout is None
    _open_standard_streams()
    if output_is_lost:
        complain(program, "standard output is closed, so what is printed there is lost")
    try:
        return _status_of(program, command) or int(output_is_lost)
    finally:
        standard_error.drain()


def _open_standard_streams() -> None:
    """Fills in the closed ones, whose descriptors the next files to be opened would take."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def _status_of(program: str, command: Callable[[], int | None]) -> int:
    status, failure = 0, None
    try:
        status = command() or 0
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        status = error.exit_status if isinstance(error, MclnnError) else 1
        failure = explain(error)
    try:
        sys.stdout.flush()
    except OSError as error:
        # Python flushes standard output once more at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            status, failure = status or 1, f"standard output: {error.strerror}"
    if failure:
        complain(program, failure)
    return status
