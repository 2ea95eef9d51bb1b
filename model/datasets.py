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
    """The named columns, also of a table that a spreadsheet has saved again."""
    lines = table.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    wanted = [name.casefold() for name in names]
    for delimiter in ",;\t":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        headers = ([cell.strip().casefold() for cell in row] for row in reader)
        if header := next((row for row in headers if set(wanted) <= set(row)), None):
            break
    else:
        raise UsageError(f"{table} has no header with the columns {', '.join(names)}")
    rows = []
    for cells in reader:
        row = dict(zip(header, map(str.strip, cells), strict=False))
        if any(row.values()):
            if empty := [name for name in wanted if not row.get(name)]:
                raise UsageError(f"{table}, line {reader.line_num}: '{empty[0]}' is empty")
            rows.append([row[name] for name in wanted])
    return rows


def _by_folder(path: Path, folder: Path) -> Clip | None:
    fold = split_of(path, folder)
    folders = path.relative_to(folder).parts[bool(fold) : -1]
    if not folders:
        return None
    if esc10 := re.fullmatch(r"(\d)-\d+-[A-Z]", path.stem):
        return Clip(path, re.sub(r"^\d+ - ", "", folders[0]), esc10[1])
    return Clip(path, folders[0], fold)
