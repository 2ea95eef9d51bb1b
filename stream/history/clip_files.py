"""Clips as files: which are ours, which are kept, and where they are after a move."""

import errno
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...model.common.files import private_mode

# Only files whose names match this are ours to remove. The time is UTC, or else the place in a
# recording whose start is unknown.
CLIP_NAME = re.compile(r"(?:\d{8}T\d{6}Z|\d+h\d\dm\d\ds)_[\w-]*_mclnn-[0-9a-f]{6}\.flac")
# An empty file with this after a clip's name tells every listener's quota to leave the clip.
KEEP_SUFFIX = ".keep"
# These can pass by themselves, so listening starts in spite of them.
PASSING_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO)


def name_part(text: str) -> str:
    """A source's name or a label, as it stands in a clip's name."""
    return re.sub(r"[^\w-]+", "-", text).encode()[-80:].decode(errors="ignore").strip("-")


def mark_kept(clip: Path, kept: bool) -> None:
    marker = Path(f"{clip}{KEEP_SUFFIX}")
    if not kept:
        marker.unlink(missing_ok=True)
    elif CLIP_NAME.fullmatch(clip.name):
        marker.touch(private_mode(clip.parent))


def remove_clip(clip: Path) -> None:
    """Others may write to a shared history, so its word alone must not remove any other file."""
    if CLIP_NAME.fullmatch(clip.name):
        clip.unlink(missing_ok=True)
        mark_kept(clip, False)


def make_private(file: Path, mode: int) -> None:
    """Gives one of our files the permissions `mode`, if it exists and is this user's."""
    with suppress(OSError):
        status = file.lstat()
        # A file that its owner has made read-only stays so.
        wanted = mode & ~stat.S_IRWXU | status.st_mode & stat.S_IRWXU
        if stat.S_ISREG(status.st_mode) and stat.S_IMODE(status.st_mode) != wanted:
            file.chmod(wanted)


class ClipFinder:
    """Finds a clip from the path that it was saved at, though its folder may have moved."""

    def __init__(self, history: Path, clip_folders: Iterable[Path]) -> None:
        """`clip_folders` are all that listeners have used with this history."""
        self._home, self._clip_folders = history.resolve().parent, list(clip_folders)
        self._places: dict[str, list[str]] = {}  # by the folder that a clip was saved in

    def find(self, saved_at: str) -> str | None:
        # These are `os.path`'s, because they are faster than `Path`'s and never raise.
        folder, name = os.path.split(saved_at)
        if folder not in self._places:
            self._places[folder] = self._likely_places(Path(folder))
        paths = (os.path.join(place, name) for place in self._places[folder])  # noqa: PTH118
        return next(filter(os.path.exists, paths), None)

    def _likely_places(self, folder: Path) -> list[str]:
        """Beside the history comes first, so that a copied data folder uses its own clips."""
        tails = [folder.parts[first:] for first in range(1, len(folder.parts) + 1)]
        near = [base.joinpath(*tail) for base in (self._home, self._home.parent) for tail in tails]
        places = {os.path.realpath(one): one for one in (*near, folder, *self._clip_folders)}
        places[os.path.realpath(folder)] = folder  # a link in its path stays as it was announced
        return list(filter(os.path.isdir, map(str, places.values())))
