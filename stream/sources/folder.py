"""Finds the recordings below a folder."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from ...model.audio.decoder import SUFFIXES, VIDEO_SUFFIXES
from .file import File

# How a recording begins, for a file whose suffix says nothing.
SIGNATURE = re.compile(rb"(RIFF|RF64)....WAVE|FORM....AIF|fLaC|OggS|ID3|....ftypM4A", re.DOTALL)
# Windows and NAS boxes leave these on cards and shares, and only they show them as hidden.
HIDDEN_NAMES = ("$RECYCLE.BIN", "System Volume Information", "__MACOSX", "@eaDir", "#recycle")


def recordings_below(folder: Path) -> Iterator[Path]:
    """Each recording once. What cannot be looked into is given too, so that it fails by name."""
    waiting, seen = [folder], set()
    while waiting:
        path = waiting.pop()
        try:
            status = path.stat()
            hidden = getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
            if (real := os.path.realpath(path)) in seen or (hidden and path != folder):
                continue
            if stat.S_ISDIR(status.st_mode):
                seen.add(real)  # a link may lead back to it
                waiting += sorted(filter(_is_visible, path.iterdir()), reverse=True)
            elif stat.S_ISREG(status.st_mode) and _is_recording(path):
                seen.add(real)
                yield path
        except OSError:
            if path.suffix.lower() in SUFFIXES or os.path.isdir(path):  # noqa: PTH112
                yield path


def in_order_of_time(files: list[File]) -> list[File]:
    """Those whose start is unknown come last, by name, with 2.wav before 10.wav."""

    def order(file: File) -> tuple[float, list[str]]:
        name = [
            re.sub(r"\d+", lambda n: n[0].zfill(20), part.casefold()) for part in file.path.parts
        ]
        return file.began.timestamp() if file.began else float("inf"), name

    return sorted(files, key=order)


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".") and path.name not in HIDDEN_NAMES


def _is_recording(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in SUFFIXES - VIDEO_SUFFIXES:
        return True
    with path.open("rb") as file:
        if suffix in VIDEO_SUFFIXES:
            from ...model.audio.container import lacks_audio

            return not lacks_audio(file)
        return bool(SIGNATURE.match(file.read(12)))
