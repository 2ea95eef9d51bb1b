"""Progress bars, on standard error."""

from rich.console import Console
from rich.progress import Progress, TextColumn


def progress_bars(*, quiet: bool = False) -> Progress:
    """Labels and file names in what it shows stay text."""
    console = Console(
        stderr=True, quiet=quiet, highlight=False, markup=False, emoji=False, soft_wrap=True
    )
    columns = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:]
    return Progress(*columns, console=console, disable=quiet, redirect_stdout=False)
