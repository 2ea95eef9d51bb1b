"""Events and gaps for other programs: as JSON lines, and as CSV for a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import tzinfo

from .reader import Filter, History
from .records import Gap, StoredEvent

EVENT_COLUMNS = ("local_time", *StoredEvent._fields)
GAP_COLUMNS = ("local_time", *Gap._fields, "duration")
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not take the file for UTF-8
FORMULA_SIGNS = ("=", "+", "-", "@")


def json_lines(
    history: History, wanted: Filter, zone: tzinfo | None = None, *, gaps: bool = False
) -> Iterator[str]:
    for record in history.gaps(wanted) if gaps else history.events(wanted):
        yield json.dumps(record.as_json(zone)) + "\n"


def csv_lines(
    history: History, wanted: Filter, zone: tzinfo | None = None, *, gaps: bool = False
) -> Iterator[str]:
    """Encode them as UTF-8, and leave their line ends as they are."""
    records: Iterable[Gap | StoredEvent] = history.gaps(wanted) if gaps else history.events(wanted)
    yield BYTE_ORDER_MARK + ",".join(GAP_COLUMNS if gaps else EVENT_COLUMNS) + "\r\n"
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    for record in records:
        writer.writerow(map(_as_text, record.as_json(zone).values()))
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    if not isinstance(cell, str):
        return cell
    text = cell.encode(errors="backslashreplace").decode()
    return f"'{text}" if text.lstrip().startswith(FORMULA_SIGNS) else text
