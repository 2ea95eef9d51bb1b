"""Reads one file of timed labels: an Audacity label track, a DCASE table or a Raven table."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from ..common.errors import UsageError
from .tables import NoHeaderError, Rows, read_table, read_text

POINT_SECONDS = 1.0  # a label with no length is taken to last this long
COLUMNS = {
    "file": ("filename", "file", "file_name", "begin_file", "begin_path", "path", "audio_file"),
    "start": ("onset", "begin_time", "start", "start_time", "begin"),
    "end": ("offset", "end_time", "end", "stop"),
    "label": (
        *("event_label", "label", "annotation", "species", "common_name", "class", "category"),
        *("event", "sound", "call_type", "tags"),
    ),
    "fold": ("fold", "split"),
    "file_offset": ("file_offset",),  # Raven's times run on through all the files of a table
}
# Seconds, with a decimal point or comma, perhaps after hours and minutes.
TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d*[.,]?\d+(?:e[+-]?\d{1,2})?)(?: ?s)?", re.IGNORECASE)


@dataclass(frozen=True)
class Annotation:
    """One sound in a recording. Times are seconds from its beginning."""

    start: float
    end: float
    label: str


@dataclass(frozen=True)
class AnnotationRow:
    """One line of a file. With no annotation, it lists a recording that holds no sound."""

    place: str  # the file and the line, for messages
    recording: str  # as the line names it; empty if it names none
    fold: str
    annotation: Annotation | None


def has_timed_columns(file: Path) -> bool:
    try:
        return bool(read_table(file, COLUMNS, ["file", "start", "end"]))
    except UsageError:
        return False


def has_timed_lines(file: Path) -> bool:
    """Whether it is empty or has a line with two times, as a note or a transcript would not."""
    try:
        text = read_text(file)
    except UsageError:
        return False
    return not text.strip() or bool(re.search(r"\d\"?[\t,; ]+\"?\d+[.,:\t; ]", text))


def read_annotations(file: Path) -> list[AnnotationRow]:
    try:
        rows = read_table(file, COLUMNS, ["start", "end"])
    except NoHeaderError:
        rows = _without_header(file)
    if any("label" not in row for row in rows.values()):
        raise UsageError(f"{file} has no column of labels; call it 'label' or 'Annotation'")
    has_points = any("." in row["start"] + row["end"] for row in rows.values())
    return [_parsed(row, f"{file}, line {line}", has_points) for line, row in rows.items()]


def _without_header(file: Path) -> Rows:
    """Lines of start, end and label, perhaps after a file's name."""
    rows: Rows = {}
    lines = {
        n: line for n, line in enumerate(read_text(file).split("\n"), 1) if line.strip("\t,; ")
    }
    for number, line in lines.items():
        if row := _timed_row(line):
            rows[number] = row
        # Audacity gives a label's frequencies after a backslash.
        elif not line.startswith(("\\", '"\\', "#")) and (rows or not _may_be_title(line)):
            raise UsageError(f"{file}, line {number}: expected a start, an end and a label")
    if lines and not rows:
        raise UsageError(f"{file}, line {min(lines)}: expected a start, an end and a label")
    return rows


def _may_be_title(line: str) -> bool:
    """A first annotation that is mistyped must not pass for one."""
    return not re.search(r"\d\"?[\t;,]|^\s*-?[\d.]+ +[\d.]+ ", line)


def _timed_row(line: str) -> dict[str, str] | None:
    delimiter = next((one for one in "\t;" if one in line), None)
    for separator in delimiter or ", ":
        cells = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True))
        cells = [cell.strip() for cell in cells if cell.strip()]
        name = cells.pop(0) if cells and re.search(r"\.[a-z]\w{1,3}$", cells[0], re.I) else ""
        if len(cells) >= 2 and all(map(TIME.fullmatch, cells[:2])):
            label = " ".join(cells[2:]) if separator == " " else "".join(cells[2:3])
            return {"file": name, "start": cells[0], "end": cells[1], "label": label}
    return None


def _parsed(row: dict[str, str], place: str, has_points: bool) -> AnnotationRow:
    def seconds(column: str) -> float:
        text = row[column]
        # Beside times with a decimal point, the comma of 1,234 may mark thousands.
        if not (time := TIME.fullmatch(text)) or (has_points and re.search(r",\d{3}$", text)):
            raise UsageError(f"{place}: the {column} '{text}' is not a time, such as 12.5")
        return 3_600 * int(time[1] or 0) + 60 * int(time[2] or 0) + float(time[3].replace(",", "."))

    recording, fold = row.get("file", ""), row.get("fold", "")
    if recording and not (row["start"] or row["end"] or row["label"]):
        return AnnotationRow(place, recording, fold, None)
    start, end = seconds("start"), seconds("end")
    if end < start:
        raise UsageError(f"{place}: it ends at {end:g} s, before it starts at {start:g} s")
    if row.get("file_offset"):
        start, end = seconds("file_offset"), seconds("file_offset") + end - start
    # mclnn-listen --labels puts an apostrophe before what a spreadsheet would take for a formula.
    if not (label := re.sub(r"^'(?=[=+@-])", "", " ".join(row["label"].split()))):
        raise UsageError(f"{place}: the label is empty")
    return AnnotationRow(place, recording, fold, Annotation(start, end, label))
