"""The folder of clips, kept within its quota."""

import io
import os
import time
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError, UsageError
from ...model.common.files import PARTIAL_SUFFIX, atomic_write, make_private_folder, private_mode
from ..history.clip_files import CLIP_NAME, KEEP_SUFFIX, make_private, name_part

STALE_SECONDS = 60  # a younger partial file may belong to another listener
MAX_SCANNING_SHARE = 0.05  # of the time; so a very large folder is not listed for every clip


class ClipName(NamedTuple):
    """The parts of a clip's file name. `CLIP_NAME` gives the forms of `time` and `code`."""

    time: str
    source: str
    label: str
    code: str

    def __str__(self) -> str:
        return f"{self.time}_{name_part(self.source)}_{name_part(self.label)}_mclnn-{self.code}.flac"


class ClipFile(NamedTuple):
    """A clip that counts towards the quota."""

    inode: int
    label: str  # as it stands in the name
    size: int


class ClipStore:
    """Saves clips as FLAC files, and removes some when together they pass the quota.

    Other listeners may use the same folder. Clips that the user keeps are outside the quota.
    """

    def __init__(self, folder: Path, quota_bytes: float) -> None:
        self._folder, self._quota = folder.absolute(), quota_bytes
        self._labels: list[str] = []  # as they stand in names, the longest first
        self._alerts: set[str] = set()
        self._clear()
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
            self._labels = parts
            self._clear()

    def find(self, name: ClipName) -> Path | None:
        """A clip with this time and code, under any source's name."""
        self._scan()
        found = self._by_time_and_code.get((name.time, name.code))
        return self._folder / found if found and (self._folder / found).exists() else None

    def save(self, samples: Floats, rate: int, name: str) -> Path:
        """Writes mono `samples`, in place of any clip of that name.

        Raises `MclnnError` if the quota has no room for it, and `OSError` if the disk fails.
        """
        encoded = io.BytesIO()
        soundfile.write(encoded, np.clip(samples - samples.mean(), -1, 1), rate, format="FLAC")
        if len(data := encoded.getvalue()) > self._quota:
            raise MclnnError("a clip is larger than the whole quota; raise quota_mb")
        path = self._folder / name
        with atomic_write(path, private=True) as file:
            file.write(data)
        self._scan()
        self._forget(name)
        with suppress(FileNotFoundError):  # another listener may have removed it already
            self._add(name, path.stat())
        while self._bytes.total() > self._quota:
            oldest = next(iter(self._by_label[min(self._by_label, key=self._rank)]))
            self._forget(oldest)
            if not (self._folder / f"{oldest}{KEEP_SUFFIX}").exists():
                (self._folder / oldest).unlink(missing_ok=True)
        if not path.exists():
            raise MclnnError("the quota has no room for some clips; raise quota_mb")
        return path

    def _rank(self, label: str) -> tuple[int, int]:
        """The label with the lowest rank gives up its oldest clip."""
        size, several = self._bytes[label], len(self._by_label[label]) > 1
        if label not in self._alerts:
            return (0 if several else 2), -size
        # An alert that fills half the quota gives way before another label loses its last clip.
        return (1 if several and size > self._quota / 2 else 3 if several else 4), -size

    def _scan(self) -> None:
        """Learns what other listeners and the user have added, removed and kept."""
        if (began := time.monotonic()) < self._scan_at:
            return
        with os.scandir(self._folder) as entries:
            inodes = {entry.name: entry.inode() for entry in entries}
        for name, clip in list(self._files.items()):
            if inodes.get(name) != clip.inode or name + KEEP_SUFFIX in inodes:
                self._forget(name)
        self._scan_at = began + (time.monotonic() - began) / MAX_SCANNING_SHARE
        found = {}
        for name in filter(CLIP_NAME.fullmatch, inodes.keys() - self._files.keys()):
            with suppress(FileNotFoundError):
                found[name] = (self._folder / name).lstat()
        for name in sorted(found, key=lambda name: (found[name].st_mtime, name)):
            self._add(name, found[name])
            if name + KEEP_SUFFIX in inodes:
                self._uncount(name)

    def _add(self, name: str, status: os.stat_result) -> None:
        parts = CLIP_NAME.fullmatch(name)
        assert parts
        # Both a source and a label may hold underscores, so the known labels tell them apart.
        both = parts["source_and_label"]
        known = (label for label in self._labels if both.endswith(f"_{label}"))
        label = next(known, both.rpartition("_")[2])
        self._files[name] = ClipFile(status.st_ino, label, status.st_size)
        self._by_label[label][name] = None
        self._bytes[label] += status.st_size
        self._by_time_and_code[parts["time"], parts["code"]] = name

    def _uncount(self, name: str) -> None:
        clip = self._files.pop(name)
        self._bytes[clip.label] -= clip.size
        del self._by_label[clip.label][name]
        if not self._by_label[clip.label]:
            del self._by_label[clip.label]

    def _forget(self, name: str) -> None:
        if name in self._files and (parts := CLIP_NAME.fullmatch(name)):
            self._uncount(name)
            self._by_time_and_code.pop((parts["time"], parts["code"]), None)

    def _clear(self) -> None:
        self._files: dict[str, ClipFile] = {}  # by name
        self._by_label: dict[str, dict[str, None]] = defaultdict(dict)  # names, the oldest first
        self._bytes: Counter[str] = Counter()  # by label
        self._by_time_and_code: dict[tuple[str, str], str] = {}
        self._scan_at = 0.0
