"""The data folder: where a listener keeps its lessons and, with the page, its history and clips."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

import platformdirs

from ..model.common.errors import UsageError
from .settings import Settings

DEMO_FOLDER = "demo"
HISTORY_FILE = "history.sqlite"


def data_folder(settings: Settings) -> Path:
    """It may not exist yet."""
    folder = settings.web.folder or platformdirs.user_data_dir("mclnn", appauthor=False)
    return Path(folder).expanduser().absolute()


def history_file(settings: Settings) -> Path:
    """Where the page keeps its history, if the settings name no other file."""
    return data_folder(settings) / HISTORY_FILE


def with_data_folder(settings: Settings, *, demo: bool, flagged: Collection[str] = ()) -> Settings:
    """`settings` with its data folder named, and with a place for everything that the page needs.

    The demo has a folder of its own, even where the settings file names other places. Only the
    tables in `flagged`, which were set on the command line, keep their places then.
    """
    root = data_folder(settings)
    folder = root / DEMO_FOLDER if demo else root
    web = settings.web.model_copy(update={"folder": str(folder)})
    if not settings.web.address:
        return settings.model_copy(update={"web": web})
    try:
        for one in (root, folder):
            one.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds recordings of a home
    except OSError as error:
        raise UsageError(
            f"cannot keep the page's data in {folder}: {error.strerror}; set `folder` in [web]"
        ) from error

    def place(table: str, named: str, default: str) -> str:
        return named if named and (not demo or table in flagged) else str(folder / default)

    history = place("history", settings.history.file, HISTORY_FILE)
    clips = place("clips", settings.clips.folder, "clips")
    return settings.model_copy(
        update={
            "web": web,
            "history": settings.history.model_copy(update={"file": history}),
            "clips": settings.clips.model_copy(update={"folder": clips}),
        }
    )


def corrected_model(settings: Settings) -> Path:
    """The file that takes the place of `settings.model` for as long as it exists."""
    model = Path(settings.model).expanduser()
    name = model.stem[:80]
    if name != settings.model:  # a file: others of the same name must not share its corrections
        name += "-" + hashlib.sha256(os.fsencode(model.absolute())).hexdigest()[:6]
    return data_folder(settings) / f"corrected-{name}.onnx"
