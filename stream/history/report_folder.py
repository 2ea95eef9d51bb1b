"""A report with its clips, as one folder that can be sent on."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...model.common.errors import MclnnError, UsageError
from ...model.common.files import PARTIAL_SUFFIX
from .clip_files import CLIP_NAME, name_part
from .filters import Filter
from .reader import History
from .records import StoredEvent
from .report import report_html
from .times import local_time

REPORT_FILE, CLIPS_FOLDER = "report.html", "clips"


def write_report_folder(folder: Path, history: History, wanted: Filter) -> int:
    """Makes `folder`, whole or not at all, for its owner alone. Gives the number of clips."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists, and is left as it is; name a new or empty folder")
    try:
        return _write(folder.resolve(), history, wanted)
    except OSError as error:
        raise MclnnError(f"cannot write {folder}: {error.strerror}") from error


def _write(folder: Path, history: History, wanted: Filter) -> int:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(PARTIAL_SUFFIX, ".", folder.parent) as partial:
        made = Path(partial, "report")
        made.mkdir(0o700)
        (made / CLIPS_FOLDER).mkdir()
        clips = list(_copied(history.events(wanted), made))
        with (made / REPORT_FILE).open("w", encoding="utf-8") as file:
            file.writelines(report_html(history, wanted, clips=clips))
        made.replace(folder)
    return len(clips)


def _copied(events: Iterator[StoredEvent], folder: Path) -> Iterator[StoredEvent]:
    """Copies each clip, and gives its event with the copy's path from `folder`."""
    for event in events:
        # Others may write to a shared history, so its word alone must not send any file on.
        if event.clip and CLIP_NAME.fullmatch(Path(event.clip).name):
            when = local_time(event.began, None) if event.began else f"{event.time:.0f}s"
            name = "_".join(map(name_part, (*when.split(), event.label, event.id[:8])))
            with suppress(FileNotFoundError):  # the quota has just removed it
                shutil.copyfile(event.clip, folder / CLIPS_FOLDER / f"{name}.flac")
                yield event._replace(clip=f"{CLIPS_FOLDER}/{name}.flac")
