"""Which labels a preset treats specially. The model file keeps this."""

from .labels import default_alerts
from .schema import Schema


class Roles(Schema):
    """The labels that play each role. A name that the model does not know has no effect."""

    # An export turns this list into each label's `alert`. Ask `Description.about` for that.
    alerts: list[str] = default_alerts()
    # No clip is kept in which one of these was heard, unless the user allows it.
    private: list[str] = ["speech"]
    # Sounds that go on under others. While one is on, other labels keep their usual thresholds.
    backdrop: list[str] = ["speech", "music"]
