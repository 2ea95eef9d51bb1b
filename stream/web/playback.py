"""Audio as the page plays it: at a normal loudness, and as WAV, in which every browser can seek."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import soundfile
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, Response
from starlette.types import Receive, Scope, Send

from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError

WINDOW_SECONDS = 0.4  # over which loudness is measured
LOUDEST_WINDOW_DB = -16.0  # dBFS: about as loud as speech in a podcast
HIGHEST_PEAK_DB = -1.0
MAX_GAIN_DB = 60.0


def gain_for(windows: Iterable[Floats]) -> float:
    """The factor that brings the loudest of `windows` to a normal level, without clipping."""
    rms = peak = 1e-9
    for window in windows:
        rms = max(rms, float(np.sqrt(np.mean(np.square(window)))))
        peak = max(peak, float(np.abs(window).max()))
    limits = (LOUDEST_WINDOW_DB, rms), (HIGHEST_PEAK_DB, peak), (MAX_GAIN_DB, 1.0)
    return float(min(10 ** (level_db / 20) / level for level_db, level in limits))


def samples_response(samples: Floats, rate: int) -> Response:
    """Mono `samples` as WAV. They never touch the disk."""
    size, wav = round(WINDOW_SECONDS * rate), BytesIO()
    gain = gain_for(samples[at : at + size] for at in range(0, len(samples), size))
    soundfile.write(wav, gain * samples, rate, "PCM_16", format="WAV")
    return Response(wav.getvalue(), media_type="audio/wav")


@contextmanager
def open_clip(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as clip:
            yield clip
    except soundfile.LibsndfileError as error:
        raise MclnnError(f"the clip {path.name} is damaged") from error


class ClipResponse(Response):
    """A stored clip as WAV. It is sent from a private copy, which gives players their `Range`."""

    def __init__(self, clip: Path, headers: dict[str, str] | None = None) -> None:
        super().__init__()
        self._clip, self._given_headers = clip, headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with tempfile.TemporaryDirectory(prefix="mclnn-") as folder:
            copy = Path(folder, "clip.wav")
            await run_in_threadpool(self._write, copy)
            await FileResponse(copy, 200, self._given_headers, "audio/wav")(scope, receive, send)

    def _write(self, copy: Path) -> None:
        with open_clip(self._clip) as clip:
            size = round(WINDOW_SECONDS * clip.samplerate)
            gain = gain_for(clip.blocks(size, dtype="float32"))
            clip.seek(0)
            with soundfile.SoundFile(str(copy), "w", clip.samplerate, clip.channels) as wav:
                for block in clip.blocks(25 * size, dtype="float32"):
                    wav.write(gain * block)
        written = self._clip.stat().st_mtime
        os.utime(copy, (written, written))  # so that each range comes with the same ETag
