"""A progress bar on standard error, while recordings are read."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column

from ....model.common.text import printable
from ...session import Session
from ...stages.pipeline import Heard
from ..base import Output


class ProgressBar(Output):
    name = "progress"

    def __init__(self, session: Session) -> None:
        self._session = session
        name = TextColumn("{task.description}", markup=False, table_column=Column(max_width=36))
        self._progress = Progress(
            name,
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._progress.add_task("", total=len(session.planned))
        self._progress.start()

    def write(self, line: str) -> None:
        """Prints above the bar."""
        self._progress.console.out(line, highlight=False)

    def hear(self, heard: Heard) -> None:
        session = self._session
        length = session.stations[-1].input.seconds
        share = min(1, heard.track.seconds / length) if length else 0
        done = len(session.planned) - len(session.queue) - 1 + share
        self._progress.update(self._task, completed=done, description=printable(heard.track.name))

    def close(self) -> None:
        self._progress.stop()
