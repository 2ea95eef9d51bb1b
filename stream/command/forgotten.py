"""Lets settings go on naming a taught sound that has been undone."""

from typing import Any

from ...export.modelfile import Description
from ..settings import Settings
from ..settings.rules import find_label
from ..settings.table import Table


def without_forgotten(settings: Settings, description: Description) -> tuple[Settings, list[str]]:
    """`settings` less the labels that the model no longer has, and those labels.

    An alert for such labels alone is left out, since with no labels it would take the default ones.
    """
    dropped: dict[str, None] = {}

    def is_kept(name: str) -> bool:
        gone = not find_label(name, description.labels) and find_label(name, description.forgotten)
        if gone:
            dropped[gone] = None
        return not gone

    def cleaned(table: Table) -> Any:
        update: dict[str, Any] = {}
        for key in ("watch", "ignore", "labels"):
            if isinstance(names := getattr(table, key, None), dict):
                update[key] = {name: rule for name, rule in names.items() if is_kept(name)}
            elif names:
                update[key] = [name for name in names if is_kept(name)]
        return table.model_copy(update=update)

    alerts = [cleaned(one) for one in settings.alerts if not one.labels or cleaned(one).labels]
    sources = [cleaned(one) for one in settings.sources]
    update = {"rules": cleaned(settings.rules), "sources": sources, "alerts": alerts}
    return cleaned(settings).model_copy(update=update), list(dropped)
