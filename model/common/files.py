"""Writing files: whole or not at all, never over a file of another kind, and privately."""

import json
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .errors import UsageError

PARTIAL_SUFFIX = ".mclnn-part"


class Kind(NamedTuple):
    """A kind of file that a command writes."""

    name: str
    recognises: Callable[[Path], object]  # for any other file, it is false or it raises


def _is_model(path: Path) -> bool:
    import onnx

    model = onnx.load(path, format="protobuf", load_external_data=False)
    return any(entry.key == "mclnn" for entry in model.metadata_props)


def _is_checkpoint(path: Path) -> bool:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        [pickled] = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        return b"preset" in archive.read(pickled)


def _is_results(path: Path) -> bool:
    content = json.loads(path.read_bytes())
    return list(content)[:2] in (["version", "experiments"], ["version", "models"])


def _is_plot(path: Path) -> bool:
    head = _head(path)
    is_svg = head.startswith("<?xml") and "<!DOCTYPE svg" in head
    return is_svg or head.startswith(("\x89PNG", "\xff\xd8\xff", "%PDF-"))


def _is_report(path: Path) -> bool:
    # The first release named no generator, and is known by its style.
    marks = ('name="generator" content="mclnn"', "body{font-family:sans-serif;max-width:64em;")
    return any(mark in _head(path) for mark in marks)


def _is_label_track(path: Path) -> bool:
    import numpy as np

    # Audacity begins the line of a label's frequencies with a backslash.
    return bool(np.loadtxt(path, delimiter="\t", usecols=(0, 1), comments="\\").size)


MODEL = Kind("an mclnn model", _is_model)
CHECKPOINT = Kind("a checkpoint", _is_checkpoint)
FEATURES = Kind(
    "a set of found features",
    lambda path: json.loads(path.read_bytes())["format"] == "mclnn-features",
)
RESULTS = Kind("an evaluation's results", _is_results)
LABEL_TRACK = Kind("a label track", _is_label_track)
PLOT = Kind("a plot", _is_plot)
REPORT = Kind("an mclnn report", _is_report)


def _head(path: Path) -> str:
    with path.open(encoding="latin-1") as file:
        return file.read(200)


def check_output(path: Path, kind: Kind) -> None:
    """Refuses `path` unless it is new, empty or of this `kind`. Call it before long work."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error
    with suppress(Exception):  # each library has its own errors for a file that it cannot read
        if stat.S_ISREG(status.st_mode) and (not status.st_size or kind.recognises(path)):
            return
    what = "a folder" if stat.S_ISDIR(status.st_mode) else f"not {kind.name}"
    raise UsageError(f"{path} exists and is {what}, so it is left as it is; name a new file")


def private_mode(folder: Path) -> int:
    """The permissions of a private file in `folder`: its owner's alone.

    A user shares a folder with its group by giving it the set-group-id bit, as `chmod 2750` does.
    Then the group may read too, unless the folder is open to everyone.
    """
    shared = stat.S_ISGID | stat.S_IRGRP
    return 0o640 if folder.stat().st_mode & (shared | stat.S_IRWXO) == shared else 0o600


def make_private_folder(path: Path) -> None:
    """Makes `path` and its missing parents, for those who may read a private file there."""
    if not path.is_dir() and path != path.parent:
        make_private_folder(path.parent)
        path.mkdir(0o750 if private_mode(path.parent) & stat.S_IRGRP else 0o700, exist_ok=True)


@contextmanager
def atomic_write(
    path: Path, kind: Kind | None = None, *, private: bool = False
) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is whole and on the disk.

    Give `kind` wherever a user chose the name: then only a file of that kind is replaced.
    Other users of the machine cannot read a `private` file, even while it is written.
    """
    if kind:
        check_output(path, kind)
    partial = path.parent / f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}"
    try:
        if private:
            make_private_folder(path.parent)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
        mode = private_mode(path.parent) if private else 0o666
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()
