"""A data set's own names for its sounds, and the map that joins them to a model's labels."""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..common.errors import UsageError
from .tables import read_text

MAP_HELP = "call the data's label THEIRS by the name OURS; give it again, or a file of such lines"


def plain(label: str) -> str:
    """The same for names that differ only in letter case, or in spaces for `_`."""
    return "_".join(label.casefold().split())


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each label its commonest spelling: 'Dog' among rows of 'dog' is a slip of the hand."""
    counts = Counter(labels)
    usual = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    return {label: usual[label.casefold()] for label in counts}


def mapped(label: str, names: Mapping[str, str]) -> str | None:
    """What `names` calls `label`, however that is spelled there."""
    alike = (ours for theirs, ours in names.items() if plain(theirs) == plain(label))
    return names.get(label) or next(alike, None)


def read_map(arguments: list[str]) -> dict[str, str]:
    """The names that `--map` gives: each is THEIRS=OURS, or a file with one pair on each line."""
    names = {}
    for argument in arguments:
        if "=" in argument:
            lines = {f"--map {argument}": argument}
        elif Path(argument).is_file():
            numbered = enumerate(read_text(Path(argument)).splitlines(), 1)
            lines = {f"{argument}, line {n}": x for n, x in numbered if x.strip("\t,; ")}
        else:
            raise UsageError(f"--map takes THEIRS=OURS or a file, and there is no file {argument}")
        for place, line in lines.items():
            delimiter = next((one for one in "=\t;" if one in line), ",")
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if len(pair := [cell.strip() for cell in cells if cell.strip()]) != 2:
                raise UsageError(f"{place}: give two names, as in Bark=dog")
            names[pair[0]] = pair[1]
    return names
