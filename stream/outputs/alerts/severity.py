"""How much a label matters."""

from ....model.common.labels import Severity
from ...settings.rules import find_label
from ...snapshot import Setup


def severity_of(setup: Setup, label: str) -> Severity:
    """The one that the settings give, or else the model's."""
    for name, table in setup.settings.labels.items():
        if table.severity and find_label(name, [label]):
            return table.severity
    return setup.description.about(label).severity
