"""A progress bar on standard error, while recordings are read."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column

from ....model.common.stderr import standard_error
from ....model.common.text import printable
from ...messages import Message
from ...snapshot import Setup, Snapshot
from ..output import Output
from ..summaries import ClosingTable

NAME_COLUMNS = 30


class ProgressBar(Output):
    """Shows the current file, how many are done, and the time that is left."""

    name = "progress"
    snapshot_seconds = 0.1

    def __init__(self, *, closing_table: bool = False) -> None:
        """Ask for a `closing_table` where standard output has no place for it."""
        self._table = ClosingTable() if closing_table else None
        self._planned = 0
        name_column = Column(max_width=NAME_COLUMNS, no_wrap=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False, table_column=name_column),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[files]}"),
            TimeRemainingColumn(compact=True),
            TextColumn("left"),
            console=Console(stderr=True, markup=False, highlight=False, emoji=False),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._progress.add_task("", total=1, files="")

    def configure(self, setup: Setup) -> None:
        self._planned = len(setup.sources)
        self._progress.start()

    def write(self, line: str) -> None:
        """Prints above the bar."""
        self._progress.console.out(line, highlight=False)

    def send(self, message: Message) -> None:
        if self._table:
            self._table.note(message)

    def show(self, snapshot: Snapshot) -> None:
        if progress := snapshot.progress:
            name = printable(progress.current)
            if len(name) > NAME_COLUMNS:  # the end of a path tells more than its beginning
                name = "…" + name[1 - NAME_COLUMNS :]
            files = f"{progress.done}/{progress.total} files" if progress.total > 1 else ""
            self._progress.update(
                self._task, completed=progress.share, description=name, files=files
            )

    def close(self) -> None:
        self._progress.stop()
        if self._table:
            standard_error.write_line("\n".join(self._table.lines(self._planned)))
