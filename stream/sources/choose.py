"""Turns what the user named into sources, and refuses what cannot work."""

# Unlike pathlib, os.path raises nothing for an odd path, which then fails alone when it is read.
# ruff: noqa: PTH110, PTH111, PTH112, PTH113

import os
import re
import sys
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from datetime import tzinfo
from functools import cached_property
from pathlib import Path

from ...model.audio.decoder import SUFFIXES
from ...model.common.errors import MclnnError, UsageError
from ..settings.sources import MAX_LIVE_SOURCES, SourceSettings
from ..settings.time_zone import zone_named
from ..urls import public_url
from .base import Source
from .devices import Device, choose_device, list_devices
from .file import File
from .folder import in_order_of_time, recordings_below
from .microphone import Microphone
from .pipe import PersistentPipe, Pipe
from .start_time import typed_start

DEFAULT_DEVICE = ""
MISTYPED_URL = re.compile(r"(?:rtsp|http)s?(?::|//)", re.IGNORECASE)
# A camera over UDP holds three sockets, and a fourth while it opens.
OPEN_FILES_A_SOURCE, OTHER_OPEN_FILES = 4, 256


def choose_sources(
    wanted: list[SourceSettings],
    *,
    from_settings: bool,
    lost_after_seconds: float,
    time_zone: str = "",
    realtime: bool = False,
    start: str | None = None,
) -> list[Source]:
    """A source for each entry, or for each recording of a folder; by default, the microphone.

    Sources `from_settings` are there to stay: a microphone may be plugged in later, and a named
    pipe may be made later, and waits for its next writer. `start` is the text of --start.
    """
    zone = zone_named(time_zone)
    chooser = SourceMaker(from_settings and bool(wanted), lost_after_seconds, zone, realtime)
    wanted = wanted or [SourceSettings(device=DEFAULT_DEVICE)]
    sources = [source for one in wanted for source in chooser.sources_for(one)]
    if from_settings and any(source.endless for source in sources):
        # A listener that stays waits for a missing pipe even if it is named like a recording.
        sources = [_awaited(one) or one for one in sources]
    if start is not None:
        if len(sources) > 1 or not isinstance(sources[0], File):
            raise UsageError("--start says when one recording began; give exactly one file")
        sources[0].start = typed_start(start, zone)
    _name_apart(sources)
    if (live := sum(source.live for source in sources)) > MAX_LIVE_SOURCES:
        raise UsageError(
            f"{live} live sources is past the limit of {MAX_LIVE_SOURCES}; "
            "share them among several listeners"
        )
    if live:  # for the most that there can be, since a reload may add more
        _allow_open_files(OPEN_FILES_A_SOURCE * MAX_LIVE_SOURCES + OTHER_OPEN_FILES)
    return sources


class SourceMaker:
    """Tells each entry's kind, and notices one that is given twice."""

    def __init__(
        self, from_settings: bool, lost_after_seconds: float, zone: tzinfo | None, realtime: bool
    ) -> None:
        self._from_settings, self._lost_after_seconds = from_settings, lost_after_seconds
        self._zone, self._realtime = zone, realtime
        self._origins: set[Hashable] = set()

    @cached_property
    def _devices(self) -> list[Device]:
        """Listed only once, as that starts a process."""
        return list_devices()

    def sources_for(self, settings: SourceSettings) -> list[Source]:
        """One source, or a folder's recordings."""
        typed = settings.input
        if typed is None:
            return [self._microphone(settings)]
        name = settings.name or _as_text(public_url(typed) if "://" in typed else typed)
        if "://" in typed:
            from .camera import Camera  # PyAV takes time and memory that other sources do not need

            self._claim((typed, settings.channel), name)
            return [Camera(name, typed, self._lost_after_seconds, settings)]
        if typed == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError("'-' reads audio from standard input; pipe some into it")
            self._claim(typed, name)
            return [Pipe(name, None, settings)]
        if MISTYPED_URL.match(typed) and not os.path.lexists(typed):  # its rest may be a secret
            raise UsageError("a URL needs :// after its scheme, as in rtsp://camera.local/stream")
        path = Path(typed if os.path.lexists(typed) else os.path.expanduser(typed))
        # Each channel of a file may be a source, but a pipe can be read only once.
        channel = settings.channel if os.path.isfile(path) else None
        self._claim((os.path.realpath(path), channel), name)
        if os.path.isdir(path):
            return [*self._folder(name, path, settings)]
        if os.path.exists(path) and not path.is_file():
            standing = self._from_settings and path.is_fifo()
            return [(PersistentPipe if standing else Pipe)(name, path, settings)]
        file = File(name, path, settings, zone=self._zone, realtime=self._realtime)
        may_be_pipe = self._from_settings and path.suffix.lower() not in SUFFIXES
        return [(may_be_pipe and _awaited(file)) or file]

    def _microphone(self, settings: SourceSettings) -> Microphone:
        name, device = self._device(settings.device)
        name = settings.name or name
        origin = device if isinstance(device, str) else (device.name, device.host_api, device.rank)
        self._claim((origin, settings.channel), name)
        return Microphone(name, device, settings)

    def _device(self, wanted: int | str | None) -> tuple[str, Device | str]:
        """Its name by default, and the device, or the text by which to look for it later."""
        # When the settings are reloaded, the list may lack a device because we are recording from
        # it, and then the others' numbers differ too.
        for running in Microphone.running.copy():
            if running.settings.device == wanted:
                device = running.device
                own_name = device if isinstance(device, str) else device.name
                return own_name if running.settings.name else running.name, device
        try:
            device = choose_device(self._devices, wanted)
        except MclnnError:
            if not self._from_settings:
                raise
            text = str(wanted).strip()
            return f"microphone {text}".strip() if not text or text.isdecimal() else text, text
        return device.name, device

    def _folder(self, name: str, folder: Path, settings: SourceSettings) -> list[File]:
        if settings.raw:
            raise UsageError(f"{name} is a folder; name the files that hold raw samples one by one")
        files = [
            File(
                _as_text(str(name / path.relative_to(folder))),
                path,
                settings,
                folder=folder,
                zone=self._zone,
                realtime=self._realtime,
            )
            for path in recordings_below(folder)
        ]
        if not files:
            raise UsageError(f"there is no recording in the folder {name}")
        return in_order_of_time(files)

    def _claim(self, origin: Hashable, name: str) -> None:
        if origin in self._origins:
            raise UsageError(f"the source {name} is given twice; give it once")
        self._origins.add(origin)


def _awaited(source: Source) -> PersistentPipe | None:
    """A pipe that is yet to be made, if `source` is a file that does not exist."""
    if source.path and not source.folder and not os.path.lexists(source.path):
        return PersistentPipe(source.name, source.path, source.settings)
    return None


def _as_text(name: str) -> str:
    """A path may hold bytes that are not UTF-8. They are spelled out, so every output takes it."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _name_apart(sources: list[Source]) -> None:
    """Numbers the names that we chose and that are the same, as those of URLs with secrets are."""
    taken: Counter[str] = Counter()
    for source in sorted(sources, key=lambda source: source.settings.name is None):
        name = source.name
        if name in taken and source.settings.name:
            raise UsageError(f"two sources are called {name}; name them apart in config.toml")
        taken[name] += 1
        if taken[name] > 1:
            source.name = f"{name} ({taken[name]})"


def _allow_open_files(count: int) -> None:
    """Raises this process's own limit, as far as the system lets it. It is often only 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            allowed = count if hard == resource.RLIM_INFINITY else min(count, hard)
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
