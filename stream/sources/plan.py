"""Turns the sources that the user named into inputs, and refuses those that cannot work."""

import sys
from functools import cache
from pathlib import Path

from ...model.common.errors import MclnnError, UsageError
from ...model.common.text import without_password
from ..settings import MAX_LIVE_SOURCES, Settings, Source
from .base import Input
from .camera import Camera
from .file import File
from .microphone import Microphone, choose_device, list_devices
from .pipe import Pipe, parse_raw

Planned = tuple[Input, Source]


def plan(sources: list[Source], settings: Settings, *, wait_for_devices: bool) -> list[Planned]:
    """With no source, the default microphone.

    `wait_for_devices` lets a microphone that is given by name be plugged in later.
    """
    devices = cache(list_devices)
    if not sources:
        default = choose_device(devices(), None)
        return [(Microphone(default.name, default), Source(device=default.index))]
    planned, seen = [], set()
    for source in sources:
        if source.input is not None:
            one, identity = _input(source.input, source, settings)
        else:
            wanted = str(source.device)
            try:
                device = choose_device(devices(), wanted)
                one, identity = Microphone(source.name or device.name, device), device.index
            except MclnnError:
                if not wait_for_devices or wanted.strip().isdecimal():
                    raise
                one, identity = Microphone(source.name or wanted, wanted), wanted
        if ("input", identity) in seen:
            raise UsageError(f"the source {one.name} is given twice; give it once")
        if ("name", one.name) in seen:
            raise UsageError(f"two sources are called {one.name}; name them apart in config.toml")
        seen |= {("input", identity), ("name", one.name)}
        planned.append((one, source))
    if (live := sum(one.live for one, _ in planned)) > MAX_LIVE_SOURCES:
        raise UsageError(
            f"{live} live sources is past the limit of {MAX_LIVE_SOURCES}; "
            "share them among several listeners"
        )
    return planned


def _input(typed: str, source: Source, settings: Settings) -> tuple[Input, object]:
    """The input, and what tells it from any other."""
    raw = parse_raw(source.raw) if source.raw else None
    if "://" in typed:
        name = source.name or without_password(typed)
        return Camera(name, typed, settings.lost_after_seconds), without_password(typed)
    name = source.name or typed
    if typed == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError("'-' reads audio from standard input; pipe some into it")
        return Pipe(name, None, raw), typed
    path = Path(typed).expanduser()
    if path.is_dir():
        raise UsageError(f"{typed} is a folder; name the files in it, as in {path / '*.wav'}")
    if raw or path.is_fifo():
        return Pipe(name, path, raw), path.resolve()
    return File(name, path), path.resolve()
