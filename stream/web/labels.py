"""The labels that the page knows of."""

from collections.abc import Iterable

from ...model.network.architecture import BACKGROUND
from ..settings.rules import UNKNOWN_SOUND, find_label
from ..snapshot import Setup


def known_labels(setup: Setup) -> list[str]:
    """Every label that an event can have."""
    labels = dict.fromkeys([*setup.description.labels, UNKNOWN_SOUND])
    return [label for label in labels if label != BACKGROUND]


def labels_meant(setup: Setup, names: Iterable[str]) -> list[str]:
    """The labels that a list in the settings stands for."""
    known = known_labels(setup)
    found = (find_label(name, known) for name in names)
    return setup.description.with_included([label for label in found if label])
