"""Writing files: whole or not at all, and never over a file of another kind."""

import mmap
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .errors import UsageError

PARTIAL_SUFFIX = ".mclnn-part"


class Kind(NamedTuple):
    """A kind of file that a command writes. Its content tells it, and never its name."""

    name: str
    pattern: bytes  # a regular expression that matches from the file's first byte


# ONNX begins with its version number, and ours has the metadata key "mclnn" further on.
MODEL = Kind("an mclnn model", rb"\x08[\x01-\x7f][\x12-\x3a].*?\n\x05mclnn\x12")
CHECKPOINT = Kind("a checkpoint", rb"PK\x03\x04.{26,300}?/data\.pkl.{0,200}?version")
FEATURES = Kind("a set of found features", rb'\s*\{.{0,200}?"format":\s*"mclnn-features"')
RESULTS = Kind("an evaluation's results", rb'\s*\{\s*"version":\s*\d+,\s*"(?:experiments|models)"')
LABEL_TRACK = Kind("a label track", rb"(?:(?:[\d.]+|\\)\t[\d.]+\t[^\n\0]*+(?:\n|\Z))++\Z")
PLOT = Kind("a plot", rb"\x89PNG|\xff\xd8\xff|%PDF-|(?:<\?xml.{0,500}?)?<svg")
REPORT = Kind(
    "an mclnn report",
    rb'<!doctype html>.{0,100}?(?:<meta name="generator" content="mclnn">'
    rb"|<style>body\{font-family:sans-serif;max-width:64em;)",  # release 0.1 named no generator
)


def check_output(path: Path, kind: Kind) -> None:
    """Refuses `path` unless it is new, empty or of this `kind`. Call it before long work."""
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and (not status.st_size or _is_of(path, kind)):
            return
    except FileNotFoundError:
        return
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error
    what = "a folder" if stat.S_ISDIR(status.st_mode) else f"not {kind.name}"
    raise UsageError(f"{path} exists and is {what}, so it is left as it is; name a new file")


def _is_of(path: Path, kind: Kind) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(re.match(kind.pattern, content, re.DOTALL))


@contextmanager
def atomic_write(path: Path, kind: Kind | None = None) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is whole and on the disk.

    Give `kind` wherever a user chose the name: then only a file of that kind is replaced.
    """
    if kind:
        check_output(path, kind)
    partial = path.parent / f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()
