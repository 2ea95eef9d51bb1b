"""The settings of the history."""

from pydantic import Field

from .table import Table


class HistorySettings(Table):
    """[history]: the SQLite file that events are kept in."""

    file: str = ""
    keep_days: float = Field(0, ge=0, le=36_500)  # older events are deleted; 0 keeps them for ever
