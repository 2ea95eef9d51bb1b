"""Which of a data set's clips a preset takes, and which of those validate."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ..common.errors import UsageError
from ..presets.preset import Collection
from .datasets import Clip, folds_of, read_dataset
from .names import mapped

VALID_SHARE = 0.15


def collection_clips(data: Path, collection: Collection) -> list[Clip]:
    names = collection.rename | (collection.labels or {})
    found = read_dataset(data / collection.path, collection.label)
    ours = {label: mapped(label, names) for label in {clip.label for clip in found}}
    clips = [
        replace(clip, label=ours[clip.label] or clip.label)
        for clip in found
        if not collection.labels or ours[clip.label]
    ]
    if not clips:
        raise UsageError(f"{data} has none of the labels that the preset takes: {', '.join(names)}")
    return clips


def select_clips(data: Path, collection: Collection) -> list[tuple[Clip, bool]]:
    """The collection's clips less its test data, each with whether it is kept for validation."""
    tests = ("test", *collection.test_folds)
    clips = [clip for clip in collection_clips(data, collection) if clip.fold not in tests]
    folds, valid_folds = folds_of(clips), collection.valid_folds
    if valid_folds is None and len(folds) > 1:
        others = [fold for fold in folds if fold != "train"]
        valid_folds = ["valid"] if "valid" in folds else others[-1:]
    if valid_folds is not None:
        return [(clip, clip.fold in valid_folds) for clip in clips]
    by_label = defaultdict(list)
    for clip in clips:
        by_label[clip.label].append(clip)
    valid = {
        clip
        for group in by_label.values()
        for clip in group[len(group) - round(len(group) * VALID_SHARE) :]
    }
    return [(clip, clip in valid) for clip in clips]
