"""The whole-process baseline: it reads a microphone, resamples, and runs YAMNet's shape. No more.

    python -m benchmarks.bare_loop YAMNET.onnx DEVICE

It takes one channel, half a second at a time, on its only thread. It prints one line once it runs.
"""

import sys
from pathlib import Path

import numpy as np
import sounddevice
import soxr

from .yamnet import FRONT_END, PATCH_HOP_SAMPLES, hearing


def main(path: str, device: str) -> None:
    hear = hearing(Path(path).read_bytes())
    rate = sounddevice.query_devices(int(device))["default_samplerate"]
    block = round(rate * PATCH_HOP_SAMPLES / FRONT_END.rate)
    resampler = soxr.ResampleStream(rate, FRONT_END.rate, 1)
    recent = np.zeros(PATCH_HOP_SAMPLES + FRONT_END.overlap_samples, np.float32)
    with sounddevice.InputStream(rate, block, int(device), channels=1) as stream:
        print("listening", flush=True)
        while True:
            new = resampler.resample_chunk(stream.read(block)[0][:, 0])
            recent = np.concatenate([recent, new])[-len(recent) :]
            hear(recent)


if __name__ == "__main__":
    main(*sys.argv[1:])
