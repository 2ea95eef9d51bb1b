"""What a running process costs, with its children. Linux only."""

import ctypes
import time

import psutil


def _cpu_seconds(process: psutil.Process) -> float:
    """From the process's own clock: psutil's figure comes in ticks of 10 ms, too coarse here."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)):
        raise psutil.NoSuchProcess(process.pid)
    return time.clock_gettime(clock.value)


class Meter:
    """Measures from the moment it is made, so whatever starting up cost is left out."""

    def __init__(self, pid: int) -> None:
        process = psutil.Process(pid)
        self._family = [process, *process.children(recursive=True)]
        self._began, self._spent = time.monotonic(), sum(map(_cpu_seconds, self._family))

    def share(self) -> float:
        """Of one core."""
        spent = sum(map(_cpu_seconds, self._family)) - self._spent
        return spent / (time.monotonic() - self._began)

    def megabytes(self) -> float:
        """The sum of the resident sets, which counts a library once for each process."""
        return sum(one.memory_info().rss for one in self._family) / 1e6

    def __str__(self) -> str:
        return f"{self.share():.2%} of a core, {self.megabytes():.0f} MB"
