"""The files below a folder, and the part of a split that each lies in."""

import re
from collections.abc import Container
from pathlib import Path

from ..audio.decoder import SUFFIXES
from ..common.errors import UsageError

SPLITS = {
    **dict.fromkeys(("train", "training", "development"), "train"),
    **dict.fromkeys(("valid", "validation", "val"), "valid"),
    **dict.fromkeys(("test", "testing", "evaluation"), "test"),
}


def files_below(folder: Path, suffixes: Container[str]) -> list[Path]:
    """Every such file, less hidden ones such as macOS's `._*`."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def audio_files(folder: Path) -> list[Path]:
    return files_below(folder, SUFFIXES)


def split_of(path: Path, folder: Path) -> str | None:
    """'train', 'valid' or 'test' where `path` lies in a sub-folder of that name."""
    return SPLITS.get(path.relative_to(folder).parts[0].lower())


def fold_named(cell: str) -> str:
    """The fold that a table means: 'Fold 01' and '1.0' are '1', and 'Validation' is 'valid'."""
    fold = re.sub(r"^(?:fold ?)?0*(\d+)(?:[.,]0*)?$", r"\1", cell.casefold())
    return SPLITS.get(fold, fold)
