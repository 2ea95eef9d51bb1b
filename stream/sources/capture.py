"""The child process that holds PortAudio.

A frozen device hangs PortAudio for good, a lost one makes it print to the terminal, and its device
list is fixed when it starts. A process of its own can be killed, silenced and started afresh.
It runs as a script, and so loads neither NumPy nor the rest of the package.

It prints the input devices as one JSON line, and reads the index of one as a line. It then prints
one more JSON line, and blocks: a `HEADER`, and float32 samples. Either line may hold an "error".
"""

import json
import os
import queue
import struct
import sys
import threading
from typing import Any

HEADER = struct.Struct("<II")  # bytes that follow, and samples lost before them
BLOCK_SECONDS = 0.1  # one decision; shorter blocks cost more in waking up than in work
QUEUE_BLOCKS = 100
STALL_SECONDS = 3.0
# Sound servers and ALSA plug-ins offer 32 channels or more, whatever lies behind them.
VIRTUAL_DEVICES = ("default", "pulse", "pipewire", "sysdefault")


class Recorder:
    """Carries blocks from PortAudio's thread, and counts what is lost on the way."""

    def __init__(self) -> None:
        self.blocks: queue.Queue[tuple[bytes, int]] = queue.Queue(QUEUE_BLOCKS)
        self._lost = 0

    def callback(self, samples: Any, frames: int, _time: object, status: Any) -> None:
        if status.input_overflow:
            self._lost += frames  # PortAudio does not say how many; it is a block or more
        try:
            self.blocks.put_nowait((bytes(samples), self._lost))
            self._lost = 0
        except queue.Full:
            self._lost += frames


def input_devices(sounddevice: Any) -> list[dict[str, Any]]:
    apis = len(sounddevice.query_hostapis())
    return [
        {
            "index": device["index"],
            "name": device["name"],
            "rate": device["default_samplerate"],
            "channels": min(channels, 2 if device["name"] in VIRTUAL_DEVICES else 64),
            "default": device["index"] == sounddevice.default.device[0],
            "host_api": (device["hostapi"] - sounddevice.default.hostapi) % apis,
        }
        for device in sounddevice.query_devices()
        if (channels := device["max_input_channels"])
    ]


def say(value: object) -> None:
    print(json.dumps(value), flush=True)


def record(sounddevice: Any, device: dict[str, Any]) -> None:
    recorder = Recorder()
    try:
        stream = sounddevice.RawInputStream(
            device=device["index"],
            samplerate=device["rate"],
            channels=device["channels"],
            dtype="float32",
            blocksize=round(device["rate"] * BLOCK_SECONDS),
            callback=recorder.callback,
        )
        stream.start()
    except sounddevice.PortAudioError as error:
        return say({"error": f"{error}; is another program using it?"})
    say({})
    while True:
        samples, lost = recorder.blocks.get(timeout=STALL_SECONDS)
        sys.stdout.buffer.write(HEADER.pack(len(samples), lost) + samples)
        sys.stdout.buffer.flush()


def leave_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os._exit(0)


def main() -> None:
    try:
        import sounddevice
    except OSError:
        return say({"error": "PortAudio is not installed (Debian: apt-get install libportaudio2)"})
    devices = {device["index"]: device for device in input_devices(sounddevice)}
    say({"devices": list(devices.values())})
    chosen = devices[int(input())]
    threading.Thread(target=leave_with_parent, daemon=True).start()
    return record(sounddevice, chosen)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # PortAudio's own clean-up would hang on a frozen device
