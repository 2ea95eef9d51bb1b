"""When a recording was started, as its metadata or its name states. It is never guessed."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from ...model.audio.wav import metadata_chunks
from ...model.common.errors import UsageError

# A recorder whose clock was never set says 1970 or 1980.
YEARS = range(1990, 2200)
# As in "Recorded at 06:30:00 01/05/2026 (UTC-3:30) by AudioMoth".
AUDIOMOTH = re.compile(
    r"Recorded at (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:\.\d+)? "
    r"(?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{4}) \(UTC(?P<offset>[+-][\d:]+|)\)"
)
# Only a date that begins with its year of four digits can be read in just one way.
DATE_AND_TIME = re.compile(
    r"""
    (?<!\d) (?P<year>\d{4}) [-_.:/ ]? (?P<month>\d\d) [-_.:/ ]? (?P<day>\d\d)
    (?: (?P<iso>T) | \D{0,9}? )
    (?P<hour>\d\d) [-_.:h ]? (?P<minute>\d\d) [-_.:m ]? (?P<second>\d\d) (?!\d)
    # After a time that is not in ISO form, "-0700" may be a serial number or the time of the end.
    (?: (?P<offset>(?(iso)[+-]|\+)\d\d:?\d\d(?!\d)) | (?P<utc>Z|[-_ ]?UTC)(?![A-Za-z+]|-\d) )?
    """,
    re.VERBOSE,
)
BEXT_DATE_AND_TIME = slice(320, 338)  # of Broadcast WAV's chunk, EBU Tech 3285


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


def start_time(path: Path, zone: tzinfo | None) -> datetime | None:
    """With its offset from UTC. A time that names no zone is in `zone`, or else this machine's."""
    for time in _stated_times(path):
        if time and time.year in YEARS:
            if time.tzinfo is None:
                time = time.replace(tzinfo=zone) if zone else time.astimezone()
            # A fixed offset keeps sums of seconds right across a change of the clocks.
            return time.replace(tzinfo=timezone(time.utcoffset() or timedelta()))
    return None


def _stated_times(path: Path) -> Iterator[datetime | None]:
    """The most trusted first."""
    chunks: dict[bytes, bytes] = {}
    if os.path.isfile(path):  # noqa: PTH113  (Path.is_file can raise)
        with suppress(OSError), path.open("rb") as file:
            for name, content in metadata_chunks(file):
                chunks[name] = content
        yield _guano(chunks[b"guan"]) if b"guan" in chunks else None
        yield _parsed(AUDIOMOTH.search(_comment(path)))
    bext = chunks.get(b"bext", b"")[BEXT_DATE_AND_TIME].decode("latin-1")
    yield _parsed(DATE_AND_TIME.match(bext))
    yield _parsed(DATE_AND_TIME.search(path.stem))


def _guano(chunk: bytes) -> datetime | None:
    from guano import parse_timestamp

    stated = re.search(rb"(?m)^\s*Timestamp\s*:\s*([ -~]+)", chunk)
    with suppress(ValueError):
        if stated and (time := parse_timestamp(stated[1].decode().strip())):
            time.utcoffset()  # raises if the offset is impossible
            return time
    return None


def _comment(path: Path) -> str:
    """libsndfile finds it in a WAV file, and in a FLAC file that was made from one."""
    import soundfile

    with suppress(OSError, soundfile.SoundFileError), path.open("rb") as file:
        # Given an MP3, libsndfile's decoder would print its own warnings.
        if file.peek(4)[:4] in (b"RIFF", b"fLaC"):
            with soundfile.SoundFile(file) as sound:
                return sound.comment
    return ""


def _parsed(match: re.Match[str] | None) -> datetime | None:
    if not match:
        return None
    fields = match.groupdict()
    offset = "" if fields.get("utc") else fields["offset"]
    try:
        year, month, day = (int(fields[name]) for name in ("year", "month", "day"))
        hour, minute, second = (int(fields[name]) for name in ("hour", "minute", "second"))
        zone = None if offset is None else _fixed_zone(offset)
        return datetime(year, month, day, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None


def _fixed_zone(offset: str) -> timezone:
    """From +1, -3:30 or +1000. Nothing is UTC."""
    digits = offset[1:].replace(":", "") or "0"
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    size = timedelta(hours=int(hours), minutes=int(minutes))
    return timezone(-size if offset.startswith("-") else size)
