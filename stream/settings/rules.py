"""The settings that decide what becomes an event."""

from typing import Literal

from pydantic import Field

from .table import Level, Seconds, Table, Threshold

UNKNOWN_SOUND = "unknown_sound"  # a loud sound that no label claims; every model has it


class Vote(Table):
    """[vote]: how the scores of the latest decisions are combined."""

    method: Literal["probability", "majority"] = "probability"
    seconds: float = Field(0.2, gt=0, le=60)


class LabelRule(Table):
    """[labels.x]: one label's rule. What is left out comes from the next more general rule."""

    threshold: Threshold | None = None
    min_level_db: Level | None = None
    confirm_seconds: Seconds | None = None
    hold_seconds: Seconds | None = None


class Rules(LabelRule):
    """[rules]: the rule for every label, and which labels are reported."""

    min_level_db: Level | None = -80.0
    confirm_seconds: Seconds | None = 0.2
    watch: list[str] = []
    ignore: list[str] = []


def find_label(name: str, labels: list[str]) -> str | None:
    """The label meant by `name`, which may differ in letter case, or have spaces for `_`."""
    alike = [name] if name in labels else [one for one in labels if _plain(one) == _plain(name)]
    return alike[0] if len(alike) == 1 else None


def _plain(label: str) -> str:
    return label.strip().casefold().replace(" ", "_")
