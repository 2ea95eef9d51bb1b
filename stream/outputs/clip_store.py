"""The folder of clips, kept within its quota."""

import io
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import soundfile

from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError, UsageError
from ...model.common.files import PARTIAL_SUFFIX, atomic_write

# Only files whose names match this are ours to remove.
OUR_NAME = re.compile(r"\d{8}T\d{6}Z_[\w-]*_mclnn-[0-9a-f]{6}\.flac")
STALE_SECONDS = 60  # a younger partial file may belong to another listener


def _name_part(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).encode()[-80:].decode(errors="ignore").strip("-")


class ClipStore:
    """Saves clips as FLAC files, and removes the oldest ones when they pass the quota."""

    def __init__(self, folder: Path, quota_bytes: float) -> None:
        self._folder, self._quota = folder.absolute(), quota_bytes
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):
                raise UsageError(f"cannot keep clips in {folder}: it may not be written to")
            for partial in folder.glob(f".*{PARTIAL_SUFFIX}"):
                if time.time() - partial.stat().st_mtime > STALE_SECONDS:
                    partial.unlink(missing_ok=True)
            ours = [path for path in self._folder.iterdir() if OUR_NAME.fullmatch(path.name)]
            self._sizes = {path: path.lstat().st_size for path in sorted(ours)}  # oldest first
        except OSError as error:
            raise UsageError(f"cannot keep clips in {folder}: {error.strerror}") from error
        self._bytes = sum(self._sizes.values())

    def save(
        self,
        samples: Floats,
        rate: int,
        began: datetime,
        source: str,
        label: str,
        event_id: str = "",
    ) -> Path:
        """Writes mono `samples`. Saving the same event again replaces its file.

        Raises `MclnnError` if the clip alone passes the quota, and `OSError` if the disk fails.
        """
        encoded = io.BytesIO()
        soundfile.write(encoded, np.clip(samples - samples.mean(), -1, 1), rate, format="FLAC")
        data = encoded.getvalue()
        if len(data) > self._quota:
            raise MclnnError("a clip is larger than the whole quota; raise quota_mb")
        parts = f"{began.astimezone(UTC):%Y%m%dT%H%M%S}Z_{_name_part(source)}_{_name_part(label)}"
        path = self._folder / f"{parts}_mclnn-{event_id[:6] or os.urandom(3).hex()}.flac"
        with atomic_write(path) as file:
            file.write(data)
        self._bytes += len(data) - self._sizes.pop(path, 0)
        self._sizes[path] = len(data)
        while self._bytes > self._quota:
            oldest = next(iter(self._sizes))
            self._bytes -= self._sizes.pop(oldest)
            oldest.unlink(missing_ok=True)
        return path
