"""A microphone, read through the child process of capture.py."""

import math
from collections.abc import Iterator
from typing import ClassVar
from weakref import WeakSet

import numpy as np

from ...model.common.errors import MclnnError
from ..settings.sources import SourceSettings
from .base import Block, Source
from .capture import BLOCK_SECONDS, HEADER
from .devices import CaptureProcess, Device, choose_device, find_again


class Microphone(Source):
    """A `device` that is given as text is looked for at each try, until it is there."""

    lossy = endless = True
    silence_hint = (
        "check that it is not muted, that the right input is selected, "
        "and that this program has permission to use the microphone"
    )
    # All in this process that have been started and not closed. A device belongs to one of them.
    running: ClassVar[WeakSet["Microphone"]] = WeakSet()

    def __init__(
        self, name: str, device: Device | str, settings: SourceSettings | None = None
    ) -> None:
        super().__init__(name, settings)
        self.device = device
        self._capture: CaptureProcess | None = None

    @property
    def lasting_device(self) -> int | str | None:
        """The setting that finds it again. A number may mean another device after a reboot."""
        device = self.device
        if isinstance(device, str) or device.twins or self.settings.device == "":
            return self.settings.device
        return device.make

    def read(self) -> Iterator[Block]:
        self.running.add(self)
        with CaptureProcess() as self._capture:
            try:
                device = self.device = self._find(self._capture.devices())
                asked = min(self.settings.channel or 1, device.most_channels)
                channels = max(device.channels, asked)
                self._capture.start(device, channels)
            except MclnnError as error:
                raise MclnnError(f"cannot open {self.name}: {error}") from error
            while header := self._capture.read(HEADER.size):
                lost, size = HEADER.unpack(header)
                samples = np.frombuffer(self._capture.read(size), "f4").reshape(-1, channels)
                yield Block(samples, device.rate, lost)
        raise MclnnError("the device stopped delivering audio")

    def gather(self, seconds: float) -> None:
        if self._capture:
            self._capture.gather(max(1, math.ceil(seconds / BLOCK_SECONDS - 1e-6)))

    def close(self) -> None:
        self.running.discard(self)
        if self._capture:
            self._capture.process.kill()

    def _find(self, devices: list[Device]) -> Device:
        in_use = [
            other.device.name
            for other in self.running.copy()
            if other is not self
            and isinstance(other.device, Device)
            and other.settings.channel == self.settings.channel
        ]
        if isinstance(self.device, Device):
            return find_again(self.device, devices, in_use)
        return choose_device([one for one in devices if one.name not in in_use], self.device)
