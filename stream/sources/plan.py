"""The former names of choose.py."""

from ..settings import Settings
from ..settings.sources import SourceSettings
from .base import Source
from .choose import choose_sources

Planned = tuple[Source, SourceSettings]


def plan(
    sources: list[SourceSettings], settings: Settings, *, wait_for_devices: bool
) -> list[Planned]:
    chosen = choose_sources(
        sources, from_settings=wait_for_devices, lost_after_seconds=settings.lost_after_seconds
    )
    return [(one, one.settings) for one in chosen]
