"""CSV files as spreadsheets save them."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

from ..common.errors import UsageError

MAX_BYTES = 64 << 20

Rows = dict[int, dict[str, str]]  # by line number


class NoHeaderError(UsageError):
    """No row names the columns that are needed."""


def read_text(table: Path) -> str:
    if table.stat().st_size > MAX_BYTES:
        raise UsageError(f"{table} is larger than the limit for a table, {MAX_BYTES >> 20} MB")
    try:
        return table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{table} is not UTF-8 text; save it as 'CSV UTF-8'") from error


def read_table(table: Path, columns: Mapping[str, tuple[str, ...]], needed: list[str]) -> Rows:
    """The rows below the header that has the `needed` columns.

    `columns` gives the names that each column may have, the likeliest first.
    """
    text = read_text(table)
    try:
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            headers = (_places(row, columns) for row in reader)
            if places := next((one for one in headers if set(needed) <= set(one)), None):
                lines = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
                return {
                    line: {name: "".join(cells[at : at + 1]).strip() for name, at in places.items()}
                    for line, cells in lines
                }
    except csv.Error as error:
        raise UsageError(f"{table} is not a CSV file: {error}") from error
    raise NoHeaderError(f"{table} has no header with the columns {', '.join(needed)}")


def _places(row: list[str], columns: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    cells = ["_".join(cell.casefold().split()).removesuffix("_(s)") for cell in row]
    return {
        column: cells.index(name)
        for column, names in columns.items()
        for name in reversed(names)  # so the first wins
        if name in cells
    }
