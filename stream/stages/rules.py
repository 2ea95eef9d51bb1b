"""Settles, for one source, which labels it reports and by what rule."""

from dataclasses import dataclass

from ...export.modelfile import Description
from ...model.common.errors import UsageError
from ...model.common.text import suggestion
from ...model.network.architecture import BACKGROUND
from ..settings import LabelRule, Settings, SourceSettings
from ..settings.rules import UNKNOWN_SOUND, find_label

# Each step of sensitivity raises every threshold to this power, which keeps it between 0 and 1.
SENSITIVITY_POWER = 1.3
# A label's own hold of this length spans the pauses of its cadence. Only its own rule shortens it.
CADENCE_HOLD_SECONDS = 60


@dataclass(frozen=True)
class Rule:
    """When one label of one source starts and ends an event, and whether that is reported."""

    threshold: float
    min_level_db: float
    confirm_seconds: float
    hold_seconds: float
    watched: bool


def rules_for(
    settings: Settings, source: SourceSettings, description: Description, sensitivity: int = 0
) -> dict[str, Rule]:
    """A rule for each label but the background, and for `unknown_sound`.

    Later ones win: the model, [rules], the source, [labels.x], the source's [labels.x].
    """
    labels = [label for label in description.labels if label not in (BACKGROUND, UNKNOWN_SOUND)]
    labels.append(UNKNOWN_SOUND)
    watch = settings.rules.watch if source.watch is None else source.watch
    ignore = settings.rules.ignore if source.ignore is None else source.ignore
    watched = set(description.with_included([_known(name, labels) for name in watch]) or labels)
    watched -= {_known(name, labels) for name in ignore}
    general = _given(settings.rules) | _given(source)
    specific: dict[str, dict[str, float]] = {label: {} for label in labels}
    for name, rule in (*settings.labels.items(), *source.labels.items()):
        specific[_known(name, labels)] |= _given(rule)
    rules = {}
    for label in labels:
        threshold = description.thresholds.get(label, 1.0)  # no score names `unknown_sound`
        hold = description.about(label).hold_seconds
        values = {"threshold": threshold, "hold_seconds": hold} | general
        if hold >= CADENCE_HOLD_SECONDS:
            values["hold_seconds"] = max(hold, values["hold_seconds"])
        values |= specific[label]
        values["threshold"] **= SENSITIVITY_POWER**sensitivity
        rules[label] = Rule(**values, watched=label in watched)
    return rules


def _given(rule: LabelRule) -> dict[str, float]:
    return rule.model_dump(include=set(LabelRule.model_fields), exclude_none=True)


def _known(name: str, labels: list[str]) -> str:
    if (label := find_label(name, labels)) is None:
        raise UsageError(f"the model has no label '{name}'; {suggestion(name, labels)}")
    return label
