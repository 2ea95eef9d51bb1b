"""The machine's input devices: listing them, choosing one, and finding it again."""

import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ...model.common.errors import MclnnError, UsageError

ANSWER_SECONDS = 8.0
TRY_DEMO = "try --demo, which needs no microphone"


@dataclass(frozen=True)
class Device:
    """An input device, as PortAudio listed it. Its `index` may change at any plugging in."""

    index: int
    name: str
    rate: float  # Hz
    channels: int  # that are worth opening
    default: bool
    host_api: int = 0  # Windows lists each microphone once for each; 0 is the preferred one
    most_channels: int = 0  # that can be opened
    twins: tuple[str, ...] = ()  # the names of the other devices of the same make
    rank: int = 0  # among the devices of exactly this name

    @property
    def make(self) -> str:
        """Its name without ALSA's card number, which may change when it is plugged in again."""
        return re.sub(r"\s*\(hw:\d+,\d+\)$", "", self.name)


class CaptureProcess:
    """A running capture.py, which holds PortAudio for us."""

    def __init__(self) -> None:
        self._blocks_in_a_record: int | None = None  # known once it records
        self.process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("capture.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is ours to handle
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.kill()

    def devices(self) -> list[Device]:
        """The first thing that it says."""
        return with_twins([Device(**device) for device in self._answer()["devices"]])

    def start(self, device: Device, channels: int) -> None:
        """After this, `read` gives the device's records."""
        assert self.process.stdin
        self.process.stdin.write(b"%d %d\n" % (device.index, channels))
        self._answer()
        self._blocks_in_a_record = 1

    def gather(self, blocks: int) -> None:
        """Has it put this many blocks in a record, from its next one on."""
        assert self.process.stdin
        if self._blocks_in_a_record not in (None, blocks):
            self._blocks_in_a_record = blocks
            with suppress(OSError, ValueError):  # it has ended, which `read` reports
                self.process.stdin.write(b"%d\n" % blocks)

    def read(self, size: int) -> bytes:
        """`size` bytes of its output, or none once it has ended."""
        assert self.process.stdout
        data = b""
        while len(data) < size:
            if not (more := self.process.stdout.read(size - len(data))):
                return b""
            data += more
        return data

    def _answer(self) -> dict[str, Any]:
        assert self.process.stdout
        deadline = threading.Timer(ANSWER_SECONDS, self.process.kill)
        deadline.daemon = True
        began = time.monotonic()
        deadline.start()
        line = self.process.stdout.readline()
        deadline.cancel()
        if not line and time.monotonic() - began >= ANSWER_SECONDS:
            raise MclnnError("the sound system does not answer")
        if not line:
            raise MclnnError(f"PortAudio failed: {self._last_complaint()}")
        if "error" in (answer := json.loads(line)):
            raise MclnnError(answer["error"])
        return answer

    def _last_complaint(self) -> str:
        """Once it has ended. PortAudio's C code gives up with a line on standard error."""
        assert self.process.stderr
        printed = self.process.stderr.read().decode(errors="replace").strip().splitlines()
        return printed[-1] if printed else f"its process ended with status {self.process.wait()}"


def list_devices() -> list[Device]:
    """The input devices that there are now; at least one."""
    try:
        with CaptureProcess() as capture:
            devices = capture.devices()
    except MclnnError as error:
        raise MclnnError(f"{error}; {TRY_DEMO}") from error
    if not devices:
        raise MclnnError(f"there is no input device; plug one in, or {TRY_DEMO}")
    return devices


def choose_device(devices: list[Device], wanted: int | str | None) -> Device:
    """By number, by name or a part of it, or else the system's default."""
    if wanted is None or wanted == "":
        if not devices:
            raise MclnnError("there is no input device")
        return max(devices, key=lambda device: device.default)
    text = str(wanted).strip().casefold()
    if text.lstrip("-").isdecimal():
        matches = [device for device in devices if str(device.index) == text]
    else:
        matches = [device for device in devices if text in device.name.casefold()]
        exact = [device for device in matches if device.name.casefold() == text]
        exact = exact or [one for one in matches if one.make.casefold() == text and not one.twins]
        matches = sorted(exact or matches, key=lambda device: device.host_api)
        matches = [device for device in matches if device.host_api == matches[0].host_api]
        matches = matches[:1] if exact else matches
    if len(matches) == 1:
        return matches[0]
    choices = ", ".join(f"{device.index} ({device.name})" for device in matches or devices)
    problem = "several input devices match" if matches else "no input device matches"
    raise UsageError(f"{problem} '{wanted}'" + (f"; choose from {choices}" if choices else ""))


def find_again(known: Device, devices: list[Device], in_use: Collection[str]) -> Device:
    """The device that `known` was, and never its twin. Other sources hold the names `in_use`."""
    alike = [device for device in devices if _are_alike(device, known)]
    same = [device for device in alike if device.name == known.name]
    if known.name in known.twins:
        # Twins of one name can be told apart only by their order, and only while all are there.
        if len(same) > known.twins.count(known.name):
            return same[known.rank]
        raise MclnnError("it, or another microphone of the same name, is not connected")
    moved = [one for one in alike if one.name not in known.twins and one.name not in in_use]
    if not (found := same or moved):
        raise MclnnError("it is not connected")
    # ALSA does not list a twin while another source is recording from it.
    twins = {*known.twins, *found[0].twins} - {found[0].name}
    return found[0] if len(same) > 1 else replace(found[0], twins=tuple(sorted(twins)))


def _are_alike(one: Device, other: Device) -> bool:
    return (one.make, one.host_api) == (other.make, other.host_api)


def with_twins(devices: list[Device]) -> list[Device]:
    """The devices, each knowing which others are of its make."""
    described = []
    for device in devices:
        twins = [one for one in devices if one is not device and _are_alike(one, device)]
        rank = sum(one.name == device.name and one.index < device.index for one in twins)
        described.append(replace(device, twins=tuple(one.name for one in twins), rank=rank))
    return described
