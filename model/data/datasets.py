"""Finds the clips of a data set, in the layout that it was downloaded in."""

import difflib
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from ..audio.decoder import SUFFIXES
from ..common.errors import UsageError
from .tables import NoHeaderError, read_table

LAYOUTS = "a folder of clips for each label, a CSV of file and label, ESC or UrbanSound8K"
SPLITS = {
    **dict.fromkeys(("train", "training", "development"), "train"),
    **dict.fromkeys(("valid", "validation", "val"), "valid"),
    **dict.fromkeys(("test", "testing", "evaluation"), "test"),
}
STRAY_CLIPS = 2  # a fold with no more clips than this may be a slip of the hand
COLUMNS = {
    "file": ("file", "filename", "file_name", "path", "slice_file_name", "fname", "clip"),
    "label": ("label", "category", "class"),
    "fold": ("fold", "split"),
    "recording": ("recording", "src_file", "fsid"),
}


@dataclass(frozen=True)
class Clip:
    """One labelled audio file of a data set."""

    path: Path
    label: str
    fold: str | None = None
    recording: str | None = None  # shared by the clips that were cut from the same recording


def audio_files(folder: Path) -> list[Path]:
    """Every audio file below `folder`, less hidden ones such as macOS's `._*`."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def split_of(path: Path, folder: Path) -> str | None:
    """'train', 'valid' or 'test' where `path` lies in a sub-folder of that name."""
    return SPLITS.get(path.relative_to(folder).parts[0].lower())


def read_dataset(data: Path, label: str | None = None) -> list[Clip]:
    """The clips of any of `LAYOUTS`. With `label`, all the files below `data` as that."""
    if label:
        clips = [Clip(path, label, split_of(path, data)) for path in audio_files(data)]
    elif data.is_file():
        clips = _listed(data, str(data.parent))
    elif (table := data / "meta/esc50.csv").is_file():
        clips = _listed(table, str(data), "audio", needs_folds=True)
    elif (table := data / "metadata/UrbanSound8K.csv").is_file():
        clips = _listed(table, str(data), "audio/fold{}", needs_folds=True)
    else:
        clips = _only_table(data) or _in_folders(data)
    if not clips:
        raise UsageError(f"{data} holds no clips; give {LAYOUTS}")
    return clips


def _only_table(folder: Path) -> list[Clip]:
    """The clips of the one CSV file in `folder` that has the columns; others are strays."""
    found = {}
    for table in sorted(folder.glob("[!.]*.[cC][sS][vV]")):
        with suppress(NoHeaderError):
            found[table.name] = _listed(table, str(folder))
    if len(found) > 1:
        raise UsageError(f"{folder} has several tables of clips ({', '.join(found)}); name one")
    return next(iter(found.values()), [])


def _listed(table: Path, root: str, below: str = "", *, needs_folds: bool = False) -> list[Clip]:
    rows = read_table(table, COLUMNS, ["file", "label", *["fold"] * needs_folds])
    # 'Dog' among rows of 'dog' is a slip of the hand.
    spellings = Counter(row["label"] for row in rows.values()).most_common()
    labels = {label.casefold(): label for label, _ in reversed(spellings)}
    any_fold = any(row.get("fold") for row in rows.values())
    clips: dict[Path, Clip] = {}
    first_lines: dict[str | None, int] = {}  # of each fold
    for line, row in rows.items():
        if any_fold and not row["fold"]:
            raise UsageError(f"{table}, line {line}: 'fold' is empty")
        fold = re.sub(r"^(?:fold ?)?0*(\d+)(?:[.,]0*)?$", r"\1", row.get("fold", "").casefold())
        path = Path(root, below.format(fold), row["file"].replace("\\", "/"))
        label, recording = labels[row["label"].casefold()], row.get("recording")
        clip = Clip(path, label, SPLITS.get(fold, fold) or None, recording or None)
        if clips.setdefault(path, clip) != clip:
            raise UsageError(f"{table}, line {line}: {row['file']} is listed before, differently")
        first_lines.setdefault(clip.fold, line)
    sizes = Counter(clip.fold for clip in clips.values() if clip.fold)
    for fold in sizes:
        if doubt := _doubt_of(fold, sizes):
            line = first_lines[fold]
            raise UsageError(f"{table}, line {line}: the fold '{rows[line]['fold']}' {doubt}")
    return list(clips.values())


def _doubt_of(fold: str, sizes: Counter[str]) -> str | None:
    """Why `fold` looks mistyped among folds with these numbers of clips, if it does."""
    others = {other: size for other, size in sizes.items() if other != fold}
    if fold in SPLITS or not others:
        return None
    if others.keys() & SPLITS.keys() and (meant := _split_like(fold)):
        return f"is not known; did you mean '{meant}'?"
    alike = [one for one in others if one not in SPLITS and one.isdecimal() == fold.isdecimal()]
    if sizes[fold] <= STRAY_CLIPS and (not alike or 4 * sizes[fold] <= median(others.values())):
        listed = ", ".join(sorted(others, key=lambda other: -others[other])[:10])
        return f"has only {sizes[fold]} of the clips; correct it, or use one of: {listed}"
    return None


def _split_like(name: str) -> str | None:
    """The name of a split that `name` could be a mistyping of."""
    return next(iter(difflib.get_close_matches(name.casefold(), SPLITS, n=1, cutoff=0.7)), None)


def _in_folders(data: Path) -> list[Clip]:
    clips = [clip for path in audio_files(data) if (clip := _by_folder(path, data))]
    if any(clip.fold in SPLITS for clip in clips):
        # Beside train/LABEL/, a folder tset/LABEL/ would be taken for the label 'tset'.
        nested = {one.label for one in clips if not one.fold and one.path.parent.parent != data}
        for name in sorted(nested):
            if meant := _split_like(name):
                raise UsageError(f"{data / name} is not a known split; did you mean '{meant}'?")
    return clips


def _by_folder(path: Path, folder: Path) -> Clip | None:
    fold = split_of(path, folder)
    folders = path.relative_to(folder).parts[bool(fold) : -1]
    if not folders:
        return None
    if esc10 := re.fullmatch(r"(\d)-(\d+)-[A-Z]", path.stem):
        return Clip(path, re.sub(r"^\d+ - ", "", folders[0]), esc10[1], esc10[2])
    return Clip(path, folders[0], fold)


def folds_of(clips: list[Clip]) -> list[str]:
    """In order: 2 comes before 10."""
    return sorted({clip.fold for clip in clips if clip.fold}, key=lambda fold: (len(fold), fold))
