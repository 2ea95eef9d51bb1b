"""The standard alarms, known by their cadence."""

from .graph import Builder
from .modelfile import Description


def restore_cadences(builder: Builder, scores: str, labels: list[str], base: Description) -> str:
    """`scores`, whose first labels are the base's, with its cadences in force again."""
    return scores
