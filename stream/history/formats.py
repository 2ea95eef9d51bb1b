"""Events, gaps and levels for other programs: as JSON lines, and as CSV for a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Literal

from ...model.common.text import printable
from .filters import Filter
from .levels import Level, LoggedMinute, minute_levels
from .reader import History
from .records import Gap, StoredEvent

Listing = Literal["events", "gaps", "levels"]

COLUMNS = {
    "events": ("local_time", *StoredEvent._fields),
    "gaps": ("local_time", *Gap._fields[:5], "duration", "whole_began", "whole_ended"),
    "levels": ("local_time", "source", "began", "unit", *Level._fields),
}
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not take the file for UTF-8
FORMULA_SIGNS = ("=", "+", "-", "@")


def json_lines(
    history: History, wanted: Filter, zone: tzinfo | None = None, listing: Listing = "events"
) -> Iterator[str]:
    for record in _records(history, wanted, listing):
        yield json.dumps(record.as_json(zone)) + "\n"


def csv_lines(
    history: History, wanted: Filter, zone: tzinfo | None = None, listing: Listing = "events"
) -> Iterator[str]:
    """Encode them as UTF-8, and leave their line ends as they are."""
    yield BYTE_ORDER_MARK + ",".join(COLUMNS[listing]) + "\r\n"
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    for record in _records(history, wanted, listing):
        writer.writerow(map(_as_text, record.as_json(zone).values()))
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _records(
    history: History, wanted: Filter, listing: Listing
) -> Iterable[Gap | LoggedMinute | StoredEvent]:
    if listing == "levels":
        return minute_levels(history, wanted)
    if listing == "gaps":
        return history.gaps(wanted)
    if history.hide_paths:
        events = history.events(wanted)
        return (one._replace(clip=one.clip and Path(one.clip).name) for one in events)
    return history.events(wanted)


def _as_text(cell: object) -> object:
    """A terminal obeys no code in it, and an apostrophe keeps a spreadsheet from running it."""
    if isinstance(cell, tuple):
        cell = ", ".join(cell)
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(FORMULA_SIGNS) else text
