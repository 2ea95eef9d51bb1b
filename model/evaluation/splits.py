"""Which clips train, which choose the epoch, and which are tested."""

import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TypeVar

from ..common.errors import UsageError
from ..common.text import suggestion
from ..data.datasets import Clip, folds_of
from ..data.recordings import AnnotatedRecording

PARTS = ("train", "valid", "test")
MIN_FOLDS, USUAL_FOLDS = 3, 10

Scored = TypeVar("Scored", Clip, AnnotatedRecording)


@dataclass(frozen=True)
class Split:
    """One way to divide the clips. It is named after its test fold."""

    name: str
    train: list[Clip]
    valid: list[Clip]
    test: list[Clip]


def splits_of(clips: list[Clip], folds: int | None, repeats: int, seed: int) -> list[Split]:
    """The set's own folds or fixed split; stratified folds if it has neither, or if asked."""
    own = folds_of(clips)
    if folds or repeats > 1 or not own:
        return [
            replace(split, name=f"{repeat + 1}.{split.name}") if repeats > 1 else split
            for repeat in range(repeats)
            for split in _rotated(_stratified(clips, folds, seed + repeat))
        ]
    parts = {fold: [clip for clip in clips if clip.fold == fold] for fold in own}
    if not set(own) <= set(PARTS):
        return _rotated(parts)
    if not {"train", "test"} <= set(own):
        raise UsageError("a fixed split needs both train and test clips; or give --folds")
    valid = parts.get("valid") or _stratified(parts["train"], None, seed)["1"]
    held = set(valid)
    return [Split("test", [one for one in parts["train"] if one not in held], valid, parts["test"])]


def part_to_score(clips: list[Scored], only: list[str]) -> list[Scored]:
    """For a finished model: the folds `only`; else a fixed split's test part; else every clip."""
    folds = folds_of(clips)
    if unknown := [name for name in only if name not in folds]:
        choices = suggestion(unknown[0], folds) if folds else "the data has no folds"
        raise UsageError(f"there is no fold '{unknown[0]}'; {choices}")
    chosen = only or [fold for fold in folds if fold == "test"]
    return [clip for clip in clips if not chosen or clip.fold in chosen]


def _rotated(folds: dict[str, list[Clip]]) -> list[Split]:
    """Each fold is tested once, while the next one validates."""
    names = list(folds)
    if len(names) < MIN_FOLDS:
        raise UsageError(f"{len(names)} folds cannot train, validate and test; give --folds")
    return [
        Split(
            test,
            [clip for name in names if name not in (test, valid) for clip in folds[name]],
            folds[valid],
            folds[test],
        )
        for test, valid in zip(names, names[1:] + names[:1], strict=True)
    ]


def _stratified(clips: list[Clip], folds: int | None, seed: int) -> dict[str, list[Clip]]:
    """Folds with like shares of each label, which keep a recording's clips together."""
    from sklearn.model_selection import StratifiedGroupKFold

    labels = [clip.label for clip in clips]
    recordings = [clip.recording or str(clip.path) for clip in clips]
    sizes = Counter(label for label, _ in set(zip(labels, recordings, strict=True)))
    rarest, fewest = min(sizes.items(), key=lambda item: item[::-1])
    folds = folds or max(MIN_FOLDS, min(USUAL_FOLDS, fewest))
    if folds < MIN_FOLDS:
        raise UsageError(f"--folds must be {MIN_FOLDS} or more, to train, validate and test")
    if fewest < folds:
        raise UsageError(f"'{rarest}' has {fewest} recordings, too few for {folds} folds")
    # With many labels and few clips, scikit-learn warns that this may be a regression problem.
    with warnings.catch_warnings(action="ignore"):
        parts = StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(
            labels, labels, recordings
        )
        return {str(n): [clips[row] for row in rows] for n, (_, rows) in enumerate(parts, 1)}


def with_listed_parts(clips: list[Clip], lists: list[Path]) -> list[Clip]:
    """The clips that three lists name, a line each, as the train, valid and test parts.

    A line may have another suffix than its file, and as many of its folders as tell it apart.
    """
    by_stem = defaultdict(list)
    for clip in clips:
        by_stem[clip.path.stem].append(clip)
    parts: dict[Clip, str] = {}
    for part, file in zip(PARTS, lists, strict=True):
        for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            if not (path := PurePosixPath(line.strip().replace("\\", "/"))).name:
                continue
            folders = path.parent.parts
            found = [
                clip
                for clip in by_stem[path.stem]
                if clip.path.parts[-1 - len(folders) : -1] == folders
            ]
            if (files := len({clip.path for clip in found})) != 1:
                raise UsageError(f"{file}: '{path}' names {files} of the files, not one")
            if {parts.setdefault(clip, part) for clip in found} != {part}:
                raise UsageError(f"{file}: '{path}' is in an earlier list too")
    return [replace(clip, fold=part) for clip, part in parts.items()]
