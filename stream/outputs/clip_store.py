"""The folder of clips, kept within its quota."""

import io
import os
import time
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError, UsageError
from ...model.common.files import PARTIAL_SUFFIX, atomic_write, make_private_folder, private_mode
from ..history.clip_files import (
    CLIP_NAME,
    KEEP_SUFFIX,
    PASSING_DISK_FAULTS,
    make_private,
    name_part,
)

STALE_SECONDS = 60  # a younger partial file may belong to another listener
MAX_SCANNING_SHARE = 0.05  # of the time; so a very large folder is not listed for every clip


class ClipStore:
    """Saves clips as FLAC files, and removes some when together they pass the quota.

    Other listeners may use the same folder. Clips that the user keeps are outside the quota.
    """

    def __init__(self, folder: Path, quota_bytes: float) -> None:
        self._folder, self._quota = folder.absolute(), quota_bytes
        self._labels: list[str] = []  # as they stand in names, the longest first
        self._alerts: set[str] = set()
        self._by_label: dict[str, dict[str, os.stat_result]] = {}  # by name, the oldest first
        self._bytes: Counter[str] = Counter()  # by label
        self._scan_at = 0.0
        try:
            make_private_folder(self._folder)
            if not os.access(folder, os.W_OK):
                raise UsageError(f"cannot keep clips in {folder}: it may not be written to")
            mode = private_mode(folder)
            for path in self._folder.iterdir():
                if CLIP_NAME.fullmatch(path.name):
                    make_private(path, mode)
                elif path.name.endswith(PARTIAL_SUFFIX):
                    with suppress(FileNotFoundError):
                        if time.time() - path.stat().st_mtime > STALE_SECONDS:
                            path.unlink()
        except OSError as error:
            if error.errno not in PASSING_DISK_FAULTS:
                raise UsageError(f"cannot keep clips in {folder}: {error.strerror}") from error

    def set_labels(self, labels: Collection[str], alerts: Collection[str]) -> None:
        """Takes the labels that names may hold, and those of them whose clips go last."""
        parts = sorted({name_part(label) for label in (*labels, *alerts)}, key=len, reverse=True)
        self._alerts = set(map(name_part, alerts))
        if parts != self._labels:
            self._labels, self._by_label, self._bytes, self._scan_at = parts, {}, Counter(), 0.0

    def save(self, samples: Floats, rate: int, name: str, *, replace: bool) -> Path:
        """Writes mono `samples`, unless a clip has that name and `replace` is false.

        Raises `MclnnError` if the quota has no room for it, and `OSError` if the disk fails.
        """
        path = self._folder / name
        if not replace and path.exists():
            return path
        encoded = io.BytesIO()
        soundfile.write(encoded, np.clip(samples - samples.mean(), -1, 1), rate, format="FLAC")
        if len(data := encoded.getvalue()) > self._quota:
            raise MclnnError("a clip is larger than the whole quota; raise quota_mb")
        with atomic_write(path, private=True) as file:
            file.write(data)
        self._scan()
        self._forget(name)
        self._count([name])
        while self._bytes.total() > self._quota:
            oldest = next(iter(self._by_label[min(self._by_label, key=self._rank)]))
            self._forget(oldest)
            if not (self._folder / f"{oldest}{KEEP_SUFFIX}").exists():
                (self._folder / oldest).unlink(missing_ok=True)
        if not path.exists():
            raise MclnnError("the quota has no room for some clips; raise quota_mb")
        return path

    def _rank(self, label: str) -> tuple[int, int]:
        """The label with the lowest rank gives up its oldest clip. Of equals, the largest does."""
        size, several = self._bytes[label], len(self._by_label[label]) > 1
        if label not in self._alerts:
            return (0 if several else 2), -size
        # An alert that fills half the quota gives way before another label loses its last clip.
        return (1 if several and size > self._quota / 2 else 3 if several else 4), -size

    def _scan(self) -> None:
        """Learns what other listeners and the user have added, replaced, removed and kept."""
        if (began := time.monotonic()) < self._scan_at:
            return
        with os.scandir(self._folder) as entries:
            found = {entry.name: entry.inode() for entry in entries}
        found = {name: inode for name, inode in found.items() if name + KEEP_SUFFIX not in found}
        known = {
            name: one.st_ino for clips in self._by_label.values() for name, one in clips.items()
        }
        self._scan_at = began + (time.monotonic() - began) / MAX_SCANNING_SHARE
        for name, _ in known.items() - found.items():
            self._forget(name)
        self._count(name for name, _ in found.items() - known.items() if CLIP_NAME.fullmatch(name))

    def _count(self, names: Iterable[str]) -> None:
        found = {}
        for name in names:
            with suppress(FileNotFoundError):  # another listener has just removed it
                found[name] = (self._folder / name).lstat()
        for name in sorted(found, key=lambda name: (found[name].st_mtime, name)):
            label = self._label_in(name)
            self._by_label.setdefault(label, {})[name] = found[name]
            self._bytes[label] += found[name].st_size

    def _forget(self, name: str) -> None:
        label = self._label_in(name)
        if status := self._by_label.get(label, {}).pop(name, None):
            self._bytes[label] -= status.st_size
            if not self._by_label[label]:
                del self._by_label[label]

    def _label_in(self, name: str) -> str:
        """Both a source and a label may hold underscores, so the known labels tell them apart."""
        both = name.rpartition("_mclnn-")[0]
        known = (label for label in self._labels if both.endswith(f"_{label}"))
        return next(known, both.rpartition("_")[2])
