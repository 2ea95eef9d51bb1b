"""A microphone, read through the child process of capture.py."""

import json
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from ...model.common.errors import MclnnError, UsageError
from . import capture
from .base import Block, Input

OPEN_SECONDS = 8.0
TRY_DEMO = "try --demo, which needs no microphone"


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    rate: float
    channels: int
    default: bool


def _spawn(*arguments: str) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", capture.__file__, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is ours to handle
    )


@contextmanager
def _talking_to(child: "subprocess.Popen[bytes]") -> Iterator[tuple[dict[str, Any], IO[bytes]]]:
    """The child's first line, and the rest of its output. It is killed afterwards."""
    assert child.stdout
    deadline = threading.Timer(OPEN_SECONDS, child.kill)
    deadline.daemon = True
    with child:
        try:
            deadline.start()
            line = child.stdout.readline()
            deadline.cancel()
            answer = json.loads(line) if line else {"error": "the sound system does not answer"}
            if "error" in answer:
                raise MclnnError(answer["error"])
            yield answer, child.stdout
        finally:
            child.kill()


def list_devices() -> list[Device]:
    try:
        with _talking_to(_spawn()) as (answer, _):
            devices = [Device(**device) for device in answer["devices"]]
    except MclnnError as error:
        raise MclnnError(f"{error}; {TRY_DEMO}") from error
    if not devices:
        raise MclnnError(f"there is no input device; plug one in, or {TRY_DEMO}")
    return devices


def choose_device(devices: list[Device], wanted: int | str | None) -> Device:
    """By number, by name or a part of it, or else the system's default."""
    if wanted is None:
        return max(devices, key=lambda device: device.default)
    text = str(wanted).strip().casefold()
    if text.lstrip("-").isdecimal():
        matches = [device for device in devices if str(device.index) == text]
    else:
        matches = [device for device in devices if device.name.casefold() == text][:1]
        matches = matches or [device for device in devices if text in device.name.casefold()]
    if len(matches) == 1:
        return matches[0]
    choices = ", ".join(f"{device.index} ({device.name})" for device in matches or devices)
    problem = "several input devices match" if matches else "no input device matches"
    raise UsageError(f"{problem} '{wanted}'; choose from {choices}")


class Microphone(Input):
    lossy = endless = True
    silence_hint = (
        "check that it is not muted, that the right input is selected, "
        "and that this program has permission to use the microphone"
    )

    def __init__(self, name: str, device: Device | str) -> None:
        """A `device` given as text is looked for each time, until it is there."""
        self.name, self.device = name, device
        self._child: subprocess.Popen[bytes] | None = None

    def blocks(self) -> Generator[Block, None, None]:
        try:
            if isinstance(self.device, str):
                self.device = choose_device(list_devices(), self.device)
            self._child = _spawn(str(self.device.index), self.device.name)
            with _talking_to(self._child) as (answer, output):
                device = self.device = Device(**answer)
                while len(header := output.read(capture.HEADER.size)) == capture.HEADER.size:
                    size, lost = capture.HEADER.unpack(header)
                    if len(data := output.read(size)) == size:
                        samples = np.frombuffer(data, np.float32).reshape(-1, device.channels)
                        yield Block(samples, device.rate, lost)
        except MclnnError as error:
            raise MclnnError(f"cannot open {self.name}: {error}") from error
        raise MclnnError("the device stopped delivering audio")

    def close(self) -> None:
        if self._child:
            self._child.kill()
