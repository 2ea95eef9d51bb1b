"""The child process that holds PortAudio.

A frozen device hangs PortAudio for good, a lost one makes it print to the terminal, and its device
list is fixed when it starts. A process of its own can be killed, silenced and started afresh.
It runs as a script, and so loads neither NumPy nor the rest of the package.

With no argument it prints the input devices as one JSON line. With a device's index and name, it
prints the device's format as one JSON line, then blocks: a `HEADER`, and float32 samples.
"""

import json
import os
import queue
import re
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


def stable_name(name: str) -> str:
    """A device's name without ALSA's card number, which changes when it is plugged in again."""
    return re.sub(r"\s*\(hw:\d+,\d+\)$", "", name)


def find_again(devices: list[dict[str, Any]], index: int, name: str) -> dict[str, Any] | None:
    """The device of that name. Among twins, the same card number wins, then the same index."""
    alike = [one for one in devices if stable_name(one["name"]) == stable_name(name)]
    return max(alike, key=lambda one: (one["name"] == name, one["index"] == index), default=None)


def input_devices(sounddevice: Any) -> list[dict[str, Any]]:
    return [
        {
            "index": device["index"],
            "name": device["name"],
            "rate": device["default_samplerate"],
            "channels": min(channels, 2 if device["name"] in VIRTUAL_DEVICES else 64),
            "default": device["index"] == sounddevice.default.device[0],
        }
        for device in sounddevice.query_devices()
        if (channels := device["max_input_channels"])
    ]


def say(value: object) -> None:
    print(json.dumps(value), flush=True)


def record(sounddevice: Any, index: int, name: str) -> None:
    device = find_again(input_devices(sounddevice), index, name)
    if device is None:
        return say({"error": "it is not connected"})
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
    say(device)
    while True:
        samples, lost = recorder.blocks.get(timeout=STALL_SECONDS)
        sys.stdout.buffer.write(HEADER.pack(len(samples), lost) + samples)
        sys.stdout.buffer.flush()


def leave_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os._exit(0)


def main() -> None:
    threading.Thread(target=leave_with_parent, daemon=True).start()
    try:
        import sounddevice
    except OSError:
        return say({"error": "PortAudio is not installed (Debian: apt-get install libportaudio2)"})
    if len(sys.argv) == 1:
        return say({"devices": input_devices(sounddevice)})
    return record(sounddevice, int(sys.argv[1]), sys.argv[2])


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # PortAudio's own clean-up would hang on a frozen device
