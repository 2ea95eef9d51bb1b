"""The setting `time_zone`."""

import difflib
from contextlib import suppress
from datetime import tzinfo
from zoneinfo import ZoneInfo, available_timezones

from ...model.common.errors import UsageError


def zone_named(name: str) -> tzinfo | None:
    """The time zone of the setting `time_zone`. None is this machine's."""
    if not name:
        return None
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    known = {zone.lower(): zone for zone in available_timezones()}
    if (typed := name.strip().lower().replace(" ", "_")) in known:
        return ZoneInfo(known[typed])
    nearest = [zone for zone in known if zone.endswith(f"/{typed}")]
    nearest = nearest or difflib.get_close_matches(typed, known, n=1, cutoff=0.8)
    remedy = f"did you mean '{known[nearest[0]]}'?" if nearest else "write one like Europe/Berlin"
    raise UsageError(f"there is no time zone '{name}'; {remedy}")
