"""The settings of alerts."""

from .table import Table


class Alert(Table):
    """[[alerts]]: which events are worth a notice or a command, and where they go."""

    notify: list[str] = []
    command: list[str] = []
