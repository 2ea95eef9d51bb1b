"""Finds the clips of a data set, in the layout that it was downloaded in."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

from ..audio.decoder import SUFFIXES
from ..common.errors import UsageError
from ..network.architecture import BACKGROUND
from .annotations import has_timed_columns, has_timed_lines
from .folders import SPLITS, audio_files, fold_named, split_of
from .names import usual_spellings
from .recordings import AnnotatedRecording, read_recordings
from .tables import NoHeaderError, read_table

__all__ = ["LAYOUTS", "Clip", "audio_files", "folds_of", "read_data", "read_dataset", "split_of"]

LAYOUTS = (
    "a folder of clips for each label, a CSV of file and label, recordings with Audacity, Raven "
    "or DCASE annotations, ESC or UrbanSound8K"
)
# How an annotated recording is cut into clips.
LEAST_SECONDS, MOST_SECONDS = 0.5, 30.0
MARGIN_SECONDS = 1.0  # this near to a sound is no background: its echo may be there
STRAY_CLIPS = 2  # a fold with no more clips than this may be a slip of the hand
COLUMNS = {
    "file": ("file", "filename", "file_name", "path", "slice_file_name", "fname", "clip"),
    "label": ("label", "category", "class"),
    "fold": ("fold", "split"),
    "recording": ("recording", "src_file", "fsid"),
}


@dataclass(frozen=True)
class Clip:
    """One labelled audio file of a data set, or one labelled stretch of a recording."""

    path: Path
    label: str
    fold: str | None = None
    recording: str | None = None  # shared by the clips that were cut from the same recording
    interval: tuple[float, float] | None = None  # its start and end in seconds; None is all of it


def read_data(data: Path) -> tuple[list[Clip], list[AnnotatedRecording]]:
    """The clips or the annotated recordings of any of `LAYOUTS`. The other list is empty."""
    if not data.exists():
        raise UsageError(f"there is no file or folder {data}")
    if (table := data / "meta/esc50.csv").is_file():
        clips = _listed(table, str(data), "audio", needs_folds=True)
    elif (table := data / "metadata/UrbanSound8K.csv").is_file():
        clips = _listed(table, str(data), "audio/fold{}", needs_folds=True)
    elif data.is_file() and _lists_clips(data):
        clips = _listed(data, str(data.parent))
    elif recordings := read_recordings(data):
        return [], recordings
    else:
        clips = _only_table(data) or _in_folders(data) if data.is_dir() else []
    if not clips:
        raise UsageError(f"{data} holds no clips; give {LAYOUTS}")
    return clips, []


def read_dataset(data: Path, label: str | None = None) -> list[Clip]:
    """The clips of any of `LAYOUTS`. With `label`, all the files below `data` as that."""
    if label and (files := audio_files(data)):
        return [Clip(path, label, split_of(path, data)) for path in files]
    clips, recordings = read_data(data)
    return clips + [clip for recording in recordings for clip in _as_clips(recording)]


def _as_clips(recording: AnnotatedRecording) -> Iterator[Clip]:
    """A clip for each annotation, and background for the time between. Long ones are divided."""
    stretches, quiet_from = [], 0.0
    for sound in recording.annotations:
        stretches.append((quiet_from, sound.start - MARGIN_SECONDS, BACKGROUND))
        stretches.append((sound.start, max(sound.end, sound.start + LEAST_SECONDS), sound.label))
        quiet_from = max(quiet_from, sound.end + MARGIN_SECONDS)
    for start, end, label in [*stretches, (quiet_from, recording.seconds, BACKGROUND)]:
        if round(end - start, 6) >= LEAST_SECONDS:
            count = math.ceil((end - start) / MOST_SECONDS)
            edges = [round(start + (end - start) * n / count, 3) for n in range(count + 1)]
            for interval in pairwise(edges):
                yield Clip(recording.path, label, recording.fold, str(recording.path), interval)


def _lists_clips(file: Path) -> bool:
    """Whether it is a table of files and labels, with no times."""
    if file.suffix.lower() in SUFFIXES or has_timed_columns(file):
        return False
    try:
        read_table(file, COLUMNS, ["file", "label"])
    except NoHeaderError:
        return not has_timed_lines(file)  # then the message names the columns that it lacks
    return True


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
    labels = usual_spellings(row["label"] for row in rows.values())
    has_folds = needs_folds or any(row.get("fold") for row in rows.values())
    clips: dict[Path, Clip] = {}
    first_lines: dict[str | None, int] = {}  # of each fold
    for line, row in rows.items():
        if empty := [name for name in ("file", "label", *["fold"] * has_folds) if not row[name]]:
            raise UsageError(f"{table}, line {line}: '{empty[0]}' is empty")
        fold = fold_named(row.get("fold", ""))
        path = Path(root, below.format(fold), row["file"].replace("\\", "/"))
        clip = Clip(path, labels[row["label"]], fold or None, row.get("recording") or None)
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


def folds_of(clips: Sequence[Clip | AnnotatedRecording]) -> list[str]:
    """In order: 2 comes before 10."""
    return sorted({clip.fold for clip in clips if clip.fold}, key=lambda fold: (len(fold), fold))
