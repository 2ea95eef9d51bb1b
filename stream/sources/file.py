"""A recording on the disk."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

import soundfile

from ...model.audio.decoder import AUDIO_SUFFIXES, open_audio
from ...model.common.errors import MclnnError
from .base import Block, Input
from .camera import decode

BLOCK_SECONDS = 6.4
MAX_BLOCK_VALUES = 1 << 20


class File(Input):
    live = False
    silence_hint = "the recording holds no sound"

    def __init__(self, name: str, path: Path) -> None:
        self.name, self._path = name, path

    def blocks(self) -> Iterator[Block]:
        try:
            file = open_audio(self._path)
        except MclnnError as error:
            if self._path.suffix.lower() in AUDIO_SUFFIXES or not self._path.is_file():
                raise
            if not importlib.util.find_spec("av"):
                raise MclnnError(
                    f"{error}; video and m4a need the 'camera' extra: pip install '.[camera]'"
                ) from error
            yield from decode(self, f"file:{self._path}", {"protocol_whitelist": "file"})
            return
        with file:
            self.seconds = file.frames / file.samplerate if file.frames < 1 << 62 else None
            size = min(int(BLOCK_SECONDS * file.samplerate), MAX_BLOCK_VALUES // file.channels)
            try:
                while len(samples := file.read(size, "float32", always_2d=True)):
                    yield Block(samples, file.samplerate)
            except soundfile.SoundFileError as error:
                raise MclnnError(f"{self._path} is damaged: {error}") from error
