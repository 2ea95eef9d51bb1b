"""Long recordings with timed labels: finds each one's annotations, and checks that they fit it."""

import logging
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ..audio.decoder import SUFFIXES, Decoder
from ..common.errors import MclnnError, UsageError
from .annotations import (
    POINT_SECONDS,
    Annotation,
    AnnotationRow,
    has_timed_columns,
    has_timed_lines,
    read_annotations,
)
from .folders import SPLITS, audio_files, files_below, fold_named, split_of
from .names import usual_spellings

log = logging.getLogger("mclnn")

TEXT_SUFFIXES = {".txt", ".tsv", ".csv", ".ann", ".lab"}
OVERRUN_SECONDS = 0.1  # programs differ by this much on the length of a compressed file
# What may follow a recording's name in the name of its annotations.
NAME_ENDING = re.compile(r"\..*|[_ -](?:labels?|annotations?|selections?)", re.IGNORECASE)


@dataclass(frozen=True)
class AnnotatedRecording:
    """A recording and every sound in it. The time between them is background."""

    path: Path
    seconds: float  # 0 if it cannot be read
    annotations: list[Annotation]  # by their starts
    fold: str | None = None


class AudioIndex:
    """Finds audio files by name, in any letter case, with or without their suffix."""

    def __init__(self, paths: list[Path]) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            for name in (path.name, path.stem):
                self._by_name[name.casefold()].append(path)

    def find(self, name: str, near: Path, place: object) -> Path | None:
        """The file that `name` means, preferably in the folder `near`."""
        typed = PurePosixPath(name.replace("\\", "/").casefold())
        found = self._by_name.get(typed.name) or self._by_name.get(typed.stem, [])
        ending = [
            one for one in found if PurePosixPath(one.as_posix().casefold()).match(str(typed))
        ]
        found = [one for one in found if one.parent == near] or ending or found
        if len(found) > 1:
            raise UsageError(f"{place} may mean {found[0]} or {found[1]}; rename one")
        return found[0] if found else None

    def annotated_by(self, text: Path) -> Path | None:
        """The recording that a file is named after, as in NAME.Table.1.selections.txt."""
        for end in range(len(text.stem), 0, -1):
            name, rest = text.stem[:end], text.stem[end:]
            if name.casefold() in self._by_name and (not rest or NAME_ENDING.fullmatch(rest)):
                return self.find(name, text.parent, text)
        return None


def read_recordings(data: Path) -> list[AnnotatedRecording]:
    """Those of a folder, of one file of annotations, or of one recording. Empty if it has none."""
    folder = data if data.is_dir() else data.parent
    if data.is_dir():
        audio = audio_files(data)
        index = AudioIndex(audio)
        files = _annotation_files(data, audio, index)
    else:
        audio = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES]
        index, files = AudioIndex(audio), [data]
        if data in audio:
            texts = [one for one in folder.iterdir() if one.suffix.lower() in TEXT_SUFFIXES]
            files = [text for text in sorted(texts) if index.annotated_by(text) == data]
        elif not index.annotated_by(data):
            # DCASE keeps its tables in metadata/, beside audio/.
            beside = [place / "audio" for place in (folder / "..", folder / "../..")]
            places = [folder, *[place for place in beside if place.is_dir()][:1]]
            index = AudioIndex(
                list({x.resolve(): x for p in places for x in audio_files(p)}.values())
            )
    rows = _rows_by_recording(files, index)
    if rows and data.is_dir() and (bare := [path for path in audio if path not in rows]):
        log.warning(
            "left out, with no annotations: %s (%d in all); an empty %s makes it background",
            *(bare[0], len(bare), bare[0].with_suffix(".txt").name),
        )
    sounds = [row.annotation for own in rows.values() for row in own if row.annotation]
    spellings = usual_spellings(sound.label for sound in sounds)
    return [_checked(path, own, spellings, folder) for path, own in rows.items()]


def _annotation_files(folder: Path, audio: list[Path], index: AudioIndex) -> list[Path]:
    texts = files_below(folder, TEXT_SUFFIXES)
    # In folders of clips for each label, a few label tracks are strays, and other texts are notes.
    timed = [text for text in texts if has_timed_lines(text)]
    tables = [text for text in timed if has_timed_columns(text)]
    tracks = [text for text in timed if text not in tables and index.annotated_by(text)]
    in_folders = any(path.parent != folder for path in audio)
    if in_folders and not tables and 2 * len(tracks) < len(audio):
        if tracks:
            log.warning(
                "%s is ignored: most files in %s have no annotations, so each is taken as a clip "
                "of its folder's label",
                *(tracks[0], folder),
            )
        return []
    return [text for text in texts if text in tables or index.annotated_by(text)]


def _rows_by_recording(files: list[Path], index: AudioIndex) -> dict[Path, list[AnnotationRow]]:
    rows: dict[Path, list[AnnotationRow]] = {}
    annotated_in: dict[Path, Path] = {}
    for file in files:
        own, split = index.annotated_by(file), SPLITS.get(file.stem.casefold(), "")
        for row in read_annotations(file) or [AnnotationRow(str(file), "", "", None)]:
            path = own
            if row.recording:
                named = file.parent / row.recording.replace("\\", "/")
                found = index.find(row.recording, named.parent, f"{row.place}: {row.recording}")
                path = found or own or named
            if not path:
                raise UsageError(f"{file} is beside no recording of that name, and names none")
            if (other := annotated_in.setdefault(path, file)) != file:
                raise UsageError(f"{other} and {file} both annotate {path}; name one of them")
            rows.setdefault(path, []).append(replace(row, fold=row.fold or ("" if own else split)))
    return rows


def _checked(
    path: Path, rows: list[AnnotationRow], spellings: dict[str, str], folder: Path
) -> AnnotatedRecording:
    seconds, annotations = _length_seconds(path), set()  # Raven lists each once for each view
    for row in rows:
        if not (sound := row.annotation):
            continue
        if seconds and (sound.end > seconds + OVERRUN_SECONDS or sound.start > seconds):
            raise UsageError(
                f"{row.place}: it ends at {sound.end:g} s, but {path} ends at {seconds:.1f} s"
            )
        end = sound.end if sound.end > sound.start else sound.start + POINT_SECONDS
        end = min(end, seconds or end)
        if end > sound.start:
            annotations.add(Annotation(sound.start, end, spellings[sound.label]))
    in_folder = path.is_relative_to(folder) and split_of(path, folder)
    in_order = sorted(annotations, key=lambda one: (one.start, one.end, one.label))
    return AnnotatedRecording(
        path, seconds, in_order, fold_named(rows[0].fold) or in_folder or None
    )


def _length_seconds(path: Path) -> float:
    """It is decoded, since a header may be wrong. Whoever reads it next reports its faults."""
    seconds = 0.0
    with suppress(MclnnError):
        for block in Decoder(str(path)).read_path(path):
            seconds += (block.dropped + len(block.samples)) / block.rate
    return seconds
