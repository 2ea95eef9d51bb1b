"""Settles, for one source, which labels it reports and by what rule."""

from dataclasses import dataclass

from ...export.modelfile import Description
from ...model.common.errors import UsageError
from ...model.common.text import suggestion
from ...model.network.architecture import BACKGROUND
from ..settings import LabelRule, Settings, Source


@dataclass(frozen=True)
class Rule:
    threshold: float
    min_level_db: float
    confirm_seconds: float
    hold_seconds: float
    watched: bool


def rules_for(settings: Settings, source: Source, description: Description) -> dict[str, Rule]:
    """A rule for each label but the background.

    Later ones win: the model, [rules], the source, [labels.x], the source's [labels.x].
    """
    labels = [label for label in description.labels if label != BACKGROUND]
    watch = settings.rules.watch if source.watch is None else source.watch
    ignore = settings.rules.ignore if source.ignore is None else source.ignore
    watched = {_known(name, labels) for name in watch} or set(labels)
    watched -= {_known(name, labels) for name in ignore}
    general = _given(settings.rules) | _given(source)
    specific: dict[str, dict[str, float]] = {label: {} for label in labels}
    for name, rule in (*settings.labels.items(), *source.labels.items()):
        specific[_known(name, labels)] |= _given(rule)
    return {
        label: Rule(
            **({"threshold": description.thresholds[label]} | general | specific[label]),
            watched=label in watched,
        )
        for label in labels
    }


def _given(rule: LabelRule) -> dict[str, float]:
    return rule.model_dump(include=set(LabelRule.model_fields), exclude_none=True)


def _known(name: str, labels: list[str]) -> str:
    if (label := find_label(name, labels)) is None:
        raise UsageError(
            f"the settings name the label '{name}', which the model lacks; "
            + suggestion(name, labels)
        )
    return label


def find_label(name: str, labels: list[str]) -> str | None:
    """The label meant by `name`, which may differ in letter case, or have spaces for `_`."""
    alike = [name] if name in labels else [one for one in labels if _plain(one) == _plain(name)]
    return alike[0] if len(alike) == 1 else None


def _plain(label: str) -> str:
    return label.strip().casefold().replace(" ", "_")
