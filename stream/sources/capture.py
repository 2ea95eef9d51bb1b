"""The child process that holds PortAudio.

A frozen device hangs PortAudio for good, a lost one makes it print to the terminal, and its device
list is fixed when it starts. A process of its own can be killed, silenced and started afresh.
It runs as a script, and so loads neither NumPy nor the rest of the package.

It prints the input devices as one JSON line, and reads a line with the index of one and a number
of channels. It answers with a second JSON line, and then with records: a `HEADER`, and some blocks
of float32 samples. Either line may hold an "error" instead. Each further line that it reads says
how many blocks to put in a record.
"""

import json
import os
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

HEADER = struct.Struct("II")  # how many samples were lost just before a record, and its own bytes
BLOCK_SECONDS = 0.1  # one decision; shorter blocks cost more in waking up than in work
STALL_SECONDS = 3.0  # a device that has frozen is noticed after once or twice this
# Sound servers and ALSA's plug-ins offer this many channels or more, whatever lies behind them.
VIRTUAL_CHANNELS = 32
MAX_CHANNELS = 64
PIPE_BYTES = 1 << 18  # holds three stereo blocks at 96 kHz, so that one wake reads them all


class BlockWriter:
    """Writes the blocks from PortAudio's own thread, since waking another costs more than all else.

    The parent empties the pipe at once. Should it ever fall behind, PortAudio reports an overflow.
    """

    def __init__(self, rate: float, write: Callable[[bytes], object]) -> None:
        self._rate, self._write = rate, write
        self._called_at = time.monotonic()
        self._writing = False
        self._blocks: list[bytes] = []
        self._lost = 0  # samples, before the first of those
        self.blocks_in_a_record = 1  # the parent asks for more whenever it would only let them wait

    def callback(self, samples: Any, frames: int, _time: object, status: Any) -> None:
        """PortAudio calls this with each block."""
        before, self._called_at = self._called_at, time.monotonic()
        if status.input_overflow:  # PortAudio does not say how much was lost, so the clock must
            self._write_record()
            passed = round((self._called_at - before) * self._rate)
            self._lost = min(max(frames, passed - frames), 2**31)
        self._blocks.append(samples[:])
        if len(self._blocks) >= self.blocks_in_a_record:
            self._write_record()

    def _write_record(self) -> None:
        if not self._blocks:
            return
        record = b"".join([HEADER.pack(self._lost, sum(map(len, self._blocks))), *self._blocks])
        self._blocks, self._lost, self._writing = [], 0, True
        try:
            self._write(record)
        finally:
            self._writing = False

    def obey_parent(self) -> None:
        for line in sys.stdin:
            self.blocks_in_a_record = int(line)

    def wait_until_stalled(self) -> None:
        """Returns when blocks have stopped coming."""
        seen = None
        while seen != self._called_at or self._writing:
            seen = self._called_at
            time.sleep(STALL_SECONDS)


def input_devices(sounddevice: Any) -> list[dict[str, Any]]:
    """The fields of devices.py's `Device`, for each."""
    host_apis = [api["name"] for api in sounddevice.query_hostapis()]
    devices = []
    for device in sounddevice.query_devices():
        most, api = min(device["max_input_channels"], MAX_CHANNELS), device["hostapi"]
        plug_in = host_apis[api] in ("ALSA", "PulseAudio") and "(hw:" not in device["name"]
        if most:
            devices.append(
                {
                    "index": device["index"],
                    "name": device["name"],
                    "rate": device["default_samplerate"],
                    "channels": 2 if plug_in and most >= VIRTUAL_CHANNELS else most,
                    "default": device["index"] == sounddevice.default.device[0],
                    "host_api": (api - sounddevice.default.hostapi) % len(host_apis),
                    "most_channels": most,
                }
            )
    return devices


def write(data: bytes) -> None:
    """To the parent, with no buffer between."""
    try:
        while data:
            data = data[os.write(1, data) :]
    except OSError:  # the parent is gone, and the next listener may be waiting for the device
        os._exit(0)


def say(value: object) -> None:
    """Writes one JSON line."""
    write(json.dumps(value).encode() + b"\n")


def record(sounddevice: Any, device: dict[str, Any]) -> None:
    """Writes the device's blocks for as long as they come."""
    greeting = b"{}\n"  # it must follow a start that worked, and yet come before the first block

    def greet_first(data: bytes) -> None:
        nonlocal greeting
        write(greeting + data)
        greeting = b""

    writer = BlockWriter(device["rate"], greet_first)
    if sys.platform == "linux":
        # A sound server's thread wakes PortAudio's while it still holds their lock. Under this
        # policy that one waits its turn, instead of waking twice for each block.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        with suppress(OSError):
            import fcntl

            fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # from now on nobody reads it, and it would fill
    try:
        stream = sounddevice.RawInputStream(
            device=device["index"],
            samplerate=device["rate"],
            channels=device["channels"],
            dtype="float32",
            blocksize=round(device["rate"] * BLOCK_SECONDS),
            callback=writer.callback,
        )
        stream.start()
    except sounddevice.PortAudioError as error:
        return say({"error": f"{error}; is another program using it?"})
    threading.Thread(target=writer.obey_parent, daemon=True).start()
    return writer.wait_until_stalled()


def main() -> None:
    """Speaks the protocol above."""
    try:
        import sounddevice
    except OSError as error:
        return say({"error": f"{error} (Debian: apt-get install libportaudio2)"})
    except Exception as error:  # such as PortAudioError, where its sound server does not run
        return say({"error": f"PortAudio did not start: {error}"})
    devices = {device["index"]: device for device in input_devices(sounddevice)}
    say({"devices": list(devices.values())})
    index, channels = map(int, sys.stdin.readline().split())
    return record(sounddevice, devices[index] | {"channels": channels})


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # PortAudio's own clean-up would hang on a frozen device
