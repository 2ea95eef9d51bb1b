"""The settings of the history."""

from .table import Table


class History(Table):
    """[history]: the SQLite file that events are kept in."""

    file: str = ""
