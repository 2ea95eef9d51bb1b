"""Finds the clips of a data set, in the layout that it was downloaded in."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from .audio import AUDIO_SUFFIXES
from .errors import UsageError

SPLITS = ("train", "valid", "test")


@dataclass(frozen=True)
class Clip:
    path: Path
    label: str
    fold: str | None = None


def audio_files(folder: Path) -> list[Path]:
    """Every audio file below `folder`, less hidden ones such as macOS's `._*`."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in AUDIO_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def split_of(path: Path, folder: Path) -> str | None:
    """'train', 'valid' or 'test' where `path` lies in a sub-folder of that name."""
    top = path.relative_to(folder).parts[0].lower()
    return top if top in SPLITS else None


def read_dataset(folder: Path, label: str | None = None) -> list[Clip]:
    """ESC-50, UrbanSound8K, ESC-10 or a folder per class. With `label`, any files as that."""
    if label:
        clips = [Clip(path, label, split_of(path, folder)) for path in audio_files(folder)]
    elif (table := folder / "meta/esc50.csv").is_file():
        clips = [
            Clip(folder / "audio" / name, category, fold)
            for name, category, fold in _columns(table, "filename", "category", "fold")
        ]
    elif (table := folder / "metadata/UrbanSound8K.csv").is_file():
        clips = [
            Clip(folder / "audio" / f"fold{fold}" / name, category, fold)
            for name, category, fold in _columns(table, "slice_file_name", "class", "fold")
        ]
    else:
        clips = [clip for path in audio_files(folder) if (clip := _by_folder(path, folder))]
    if not clips:
        raise UsageError(
            f"{folder} holds no clips: give it a folder of audio files for each label, "
            "or the layout of ESC-50 or UrbanSound8K"
        )
    return clips


def _columns(table: Path, *names: str) -> list[list[str]]:
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file, restval="")
        if missing := [name for name in names if name not in (reader.fieldnames or [])]:
            raise UsageError(f"{table} has no column '{missing[0]}'; keep it as it was downloaded")
        rows = [[row[name].strip() for name in names] for row in reader]
    return [row for row in rows if any(row)]


def _by_folder(path: Path, folder: Path) -> Clip | None:
    fold = split_of(path, folder)
    folders = path.relative_to(folder).parts[bool(fold) : -1]
    if not folders:
        return None
    if esc10 := re.fullmatch(r"(\d)-\d+-[A-Z]", path.stem):
        return Clip(path, re.sub(r"^\d+ - ", "", folders[0]), esc10[1])
    return Clip(path, folders[0], fold)
