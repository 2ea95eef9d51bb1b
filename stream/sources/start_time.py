"""When a recording was started, as its metadata or its name states. It is never guessed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import NamedTuple

from ...model.audio.wav import metadata_chunks
from ...model.common.errors import UsageError

# A recorder whose clock was never set says 1904, 1970 or 1980.
YEARS = range(1990, 2200)
# As in "Recorded at 06:30:00 01/05/2026 (UTC-3:30) by AudioMoth".
AUDIOMOTH = re.compile(r"Recorded at ([\d:.]+) (\d\d)/(\d\d)/(\d{4}) \((UTC[+\-\d:]*)\)")
GUANO = re.compile(r"^\s*Timestamp\s*:\s*(.*)", re.MULTILINE)
BEXT_DATE_AND_TIME = slice(320, 338)  # of Broadcast WAV's chunk, EBU Tech 3285

# Only a date that begins with its year of four digits can be read in just one way.
DATE_AND_TIME = re.compile(
    r"""
    (?<!\d) (?P<year>\d{4}) [-_.:/ ]? (?P<month>\d\d) [-_.:/ ]? (?P<day>\d\d)
    (?: (?P<iso>T) | (?P<between>\D{0,12}?) )
    (?P<hour> \d\d | (?<!\d)\d(?=[-_.:h]\d\d[-_.:m]\d\d) ) [-_.:h ]?
    (?P<minute>\d\d) [-_.:m ]? (?P<second>\d\d) (?: [.,](?P<fraction>\d+) )? (?!\d) s?
    (?P<after>.*)
    """,
    re.VERBOSE,
)
# The words of a twelve-hour clock. Chinese, Japanese and Korean put theirs before the time.
MORNING = re.compile(r"(?i)[\W_]*(?<![a-z])a\.?\s?m\.?(?![a-z\d])|\svorm\b\.?|上午|凌晨|午前|오전")
AFTERNOON = re.compile(
    r"(?i)[\W_]*(?<![a-z])p\.?\s?m\.?(?![a-z\d])|\snachm\b\.?|下午|晚上|午後|오후"
)
OFFSET = re.compile(
    r"""
    (?P<lead> [-_ (]* (?:UTC|GMT) | [_ (]* ) (?P<sign>[-+]) (?P<hours>1[0-4]|0?\d)
    (?: (?P<separator>[-_:]?) (?P<minutes>[0-5]\d) )? (?![\d:])
    """,
    re.VERBOSE | re.IGNORECASE,
)
UTC_NAME = re.compile(r"(?:Z|[-_ (]*(?i:UTC|GMT))(?![A-Za-z+]|-\d)")
# After an underscore, a word such as EAST or LEFT is likelier than a zone that is not listed.
ABBREVIATION = re.compile(
    r"""
    [-_ (]* ( [ACEMP][SD]T | [CEW]ES?T | [BHIJK]ST | (?:A[CEKW]|NZ)[SD]T | (?:HK|SG|PH|PK|IC|BR)T
            | SAST | MSK | WIB | (?<=[ (]) [A-Z]{2,3}T ) (?![A-Za-z\d])
    """,
    re.VERBOSE,
)


class StatedTime(NamedTuple):
    """A time as a recorder wrote it."""

    time: datetime  # naive, unless it has an offset from UTC
    zone_hint: str = ""  # CST stands for several zones, and -0700 may be a serial number

    def placed(self, zone: tzinfo | None) -> datetime | None:
        """With a fixed offset, which keeps sums of seconds right across a change of the clocks.

        A naive time is in `zone`, or else in this machine's. It is unknown if it hints at another
        zone, or lies in an hour that the zone repeats or skips.
        """
        if self.time.tzinfo:
            return self.time
        readings = [self.time.replace(fold=fold, tzinfo=zone) for fold in (0, 1)]
        readings = readings if zone else [one.astimezone() for one in readings]
        offsets = {
            one.utcoffset() for one in readings if self.zone_hint in ("", one.tzname(), f"{one:%z}")
        }
        if len(offsets) != 1:
            return None
        return self.time.replace(tzinfo=timezone(offsets.pop() or timedelta()))


def typed_start(text: str, zone: tzinfo | None) -> datetime:
    """The time that a user gave with --start. Its seconds may be left out."""
    whole = re.sub(r"^(\s*\d{4}\D\d\d\D\d\d\D+\d\d?[:.]\d\d)(?![:.\d])", r"\1:00", text.upper())
    match = DATE_AND_TIME.match(whole.strip())
    stated = match and _parsed(match)
    if not match or not stated or _zone_in(match)[2].strip(" )"):
        raise UsageError(
            f"--start cannot be '{text}'; write the date, year first, and the time, "
            "as in '2026-05-02 23:15' or 2026-05-02T23:15:20+02:00"
        )
    if not (start := stated.placed(zone)):
        raise UsageError(f"--start '{text}' could mean two times; end it in an offset, like +02:00")
    return start


def stated_start(path: Path) -> StatedTime | None:
    """The most trusted of the times that the recording states."""
    for text in _statements(path):
        if (match := DATE_AND_TIME.search(text)) and (stated := _parsed(match)):
            return stated
    return None


def _statements(path: Path) -> Iterator[str]:
    """Texts that may hold the start, the most trusted first."""
    tags = _tags(path)
    yield from GUANO.findall(tags.get("guano", ""))
    for time, day, month, year, zone in AUDIOMOTH.findall(tags.get("comment", "")):
        yield f"{year}-{month}-{day}T{time}{zone}"
    yield tags.get("bext", "")
    # A name comes before a container's tags, since some phones put the time of the end in those.
    yield re.sub(r"\.\w{1,4}$", "", path.name)  # a stem may end in the middle of 11.15.20
    yield tags.get("com.apple.quicktime.creationdate", "")
    yield tags.get("creation_time", "")
    # When FFmpeg converts a Broadcast WAV, it splits the start into these two.
    if len(tags.get("creation_time", "")) == len("06:30:00"):
        yield f"{tags.get('date', '')} {tags['creation_time']}"


def _tags(path: Path) -> dict[str, str]:
    """By their names in lower case. A file that cannot be read has none."""
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file can raise)
        return {}
    with suppress(OSError), path.open("rb") as file:
        chunks: dict[bytes, str] = {}
        for name, content in metadata_chunks(file):
            chunks[name] = chunks.get(name, "") + content.decode("latin-1")
        if chunks:
            return {
                "guano": chunks.get(b"guan", ""),
                "comment": chunks.get(b"LIST", ""),
                "bext": chunks.get(b"bext", "")[BEXT_DATE_AND_TIME],
            }
        from ...model.audio.container import tags_of

        file.seek(0)
        return tags_of(file)
    return {}


def _parsed(match: re.Match[str]) -> StatedTime | None:
    """None if there is no such time."""
    fields = ("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = (int(match[name]) for name in fields)
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    for words, added in ((MORNING, 0), (AFTERNOON, 12)):
        if hour <= 12 and (words.match(match["after"]) or words.search(match["between"] or "")):
            hour = hour % 12 + added
    zone, hint, _ = _zone_in(match)
    with suppress(ValueError):
        time = datetime(year, month, day, hour, minute, second, microsecond, zone)
        return StatedTime(time, hint) if year in YEARS else None
    return None


def _zone_in(match: re.Match[str]) -> tuple[timezone | None, str, str]:
    """The offset that follows the time, or else a hint at its zone; and the text that is left."""
    after = match["after"]
    if half := MORNING.match(after) or AFTERNOON.match(after):
        after = after[half.end() :]
    if found := OFFSET.match(after):
        sign, minutes, rest = found["sign"], found["minutes"], after[found.end() :]
        # A bare hyphen may just as well begin a serial number, or the time of the end.
        usual = minutes in ("00", "30")
        if sign == "+" or found["lead"] or (usual and (match["iso"] or ":" in found[0])):
            size = timedelta(hours=int(found["hours"]), minutes=int(minutes or 0))
            return timezone(-size if sign == "-" else size), "", rest
        if usual and not found["separator"] and int(found["hours"]):
            return None, found[0], rest
        if match["iso"] and len(found[0]) == len("-07"):
            return None, f"{found[0]}00", rest
    elif re.match(r"\+\d\d:?\d\d(?!\d)", after):  # an offset that no zone has
        return None, after, after
    if found := UTC_NAME.match(after):
        return UTC, "", after[found.end() :]
    if found := ABBREVIATION.match(after):
        return None, found[1], after[found.end() :]
    return None, "", after
