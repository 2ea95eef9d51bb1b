"""Sources' names. A recording is named by its path, so its folder stands for it in a filter."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import PurePath


def folders_above(source: str) -> list[str]:
    """Each folder in a source's name, from the outermost in. A URL has none."""
    if "://" in source:
        return []
    return [source[:end] for end, letter in enumerate(source) if letter == os.sep and end]


def choices(sources: Iterable[str], live: Collection[str]) -> list[str]:
    """The live sources, and each folder that holds recordings or several folders of them."""
    names, folders = set(), set()
    for source in sources:
        if source not in live and (above := folders_above(source)):
            folders.add(above[-1])
        else:
            names.add(source)
    parents = Counter(above[-1] for above in map(folders_above, folders) if above)
    return sorted(names) + sorted(folders | {one for one in parents if parents[one] > 1})


def short_names(sources: Iterable[str]) -> dict[str, str]:
    """For the sources and folders whose names tell where on the machine they are, shorter ones.

    A folder keeps as many of its last parts as tell it from the others.
    """
    in_folder = {source: above[-1] for source in sources if (above := folders_above(source))}
    folders = set(choices(in_folder, ()))
    endings = Counter(ending for folder in folders for ending in _endings(folder))
    short = {
        folder: next((ending for ending in _endings(folder) if endings[ending] == 1), folder)
        for folder in folders
        if PurePath(folder).anchor or folder.startswith((os.pardir, "~"))
    }
    return short | {
        source: short[folder] + source.removeprefix(folder)
        for source, folder in in_folder.items()
        if folder in short
    }


def _endings(folder: str) -> list[str]:
    """Its last part, its last two, and so on."""
    starts = [0, *(place + 1 for place, letter in enumerate(folder) if letter == os.sep)]
    return [folder[start:] for start in reversed(starts)]
