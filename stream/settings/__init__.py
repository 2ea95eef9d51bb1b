"""The listener's settings. config.toml holds the same defaults, with comments."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ...model.common.errors import UsageError
from ...model.common.schema import merged, parse, read_toml
from .alerts import Alert
from .clips import Clips
from .history import History
from .outputs import Metrics, Mqtt, Webhook
from .rules import LabelRule, Rules, Vote
from .sources import MAX_LIVE_SOURCES, SourceSettings
from .table import Table
from .web import Web

__all__ = [
    "LOCAL_CONFIG",
    "MAX_LIVE_SOURCES",
    "Alert",
    "Clips",
    "History",
    "LabelRule",
    "Metrics",
    "Mqtt",
    "Rules",
    "Settings",
    "Source",
    "SourceSettings",
    "Vote",
    "Web",
    "Webhook",
    "load_settings",
]

LOCAL_CONFIG = Path("config.toml")  # read when no other file is named

Source = SourceSettings


class Settings(Table):
    """The whole settings file."""

    version: Literal[1] = 1
    model: str = "default"
    provider: Literal["auto", "cuda", "cpu"] = "auto"
    lost_after_seconds: float = Field(4.0, ge=1, le=3600)
    time_zone: str = ""  # of recordings whose start names no zone; empty means local time
    vote: Vote = Vote()
    rules: Rules = Rules()
    labels: dict[str, LabelRule] = {}
    sources: list[SourceSettings] = []
    alerts: list[Alert] = []
    history: History = History()
    web: Web = Web()
    mqtt: Mqtt = Mqtt()
    webhook: Webhook = Webhook()
    clips: Clips = Clips()
    metrics: Metrics = Metrics()


def load_settings(path: Path | None, flags: dict[str, Any]) -> Settings:
    """`flags` win over the file, which wins over the defaults."""
    values = read_toml(path) if path else {}
    if isinstance(values.get("version"), int) and values["version"] > Settings().version:
        raise UsageError(f"{path} was written for a newer mclnn; upgrade to read it")
    parse(Settings, values, path)  # first alone, so that a fault in it is blamed on it
    return parse(Settings, merged(values, flags), "the arguments")
