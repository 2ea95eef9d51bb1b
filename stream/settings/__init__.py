"""The listener's settings. config.toml holds the same defaults, with comments."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ...model.common.errors import UsageError
from ...model.common.schema import merged, parse, read_toml
from .alerts import Alert, LabelSettings
from .clips import Clips
from .history import HistorySettings
from .outputs import Metrics, Mqtt, Webhook
from .pauses import PauseSchedule
from .rules import LabelRule, Rules, Vote
from .sources import MAX_LIVE_SOURCES, SourceSettings
from .table import Table
from .web import Web

__all__ = [
    "LOCAL_CONFIG",
    "MAX_LIVE_SOURCES",
    "Alert",
    "Clips",
    "HistorySettings",
    "LabelRule",
    "Metrics",
    "Mqtt",
    "PauseSchedule",
    "Rules",
    "Settings",
    "SourceSettings",
    "Vote",
    "Web",
    "Webhook",
    "load_settings",
    "settings_file",
]

LOCAL_CONFIG = Path("config.toml")  # read when no other file is named


class Settings(Table):
    """The whole settings file."""

    version: Literal[1] = 1
    model: str = "default"
    provider: Literal["auto", "cuda", "cpu"] = "auto"
    lost_after_seconds: float = Field(4.0, ge=1, le=3600)
    time_zone: str = ""  # of all hours, and of recordings whose start names none; empty is local
    vote: Vote = Vote()
    rules: Rules = Rules()
    labels: dict[str, LabelSettings] = {}
    sources: list[SourceSettings] = []
    alerts: list[Alert] = []
    pauses: list[PauseSchedule] = []
    history: HistorySettings = HistorySettings()
    web: Web = Web()
    mqtt: Mqtt = Mqtt()
    webhook: Webhook = Webhook()
    clips: Clips = Clips()
    metrics: Metrics = Metrics()


def settings_file(named: Path | None) -> Path | None:
    """The file that a command reads: the one it was given, or else the working folder's."""
    return named or (LOCAL_CONFIG if LOCAL_CONFIG.is_file() else None)


def load_settings(config: Path | Mapping[str, Any] | None, flags: dict[str, Any]) -> Settings:
    """`flags` win over `config`, a file or its content, which wins over the defaults.

    A flag for a key of [rules] wins over that key in every source and label too.
    """
    values = read_toml(config) if isinstance(config, Path) else deepcopy(dict(config or {}))
    path = config if isinstance(config, Path) else "config"
    if isinstance(values.get("version"), int) and values["version"] > Settings().version:
        raise UsageError(f"{path} was written for a newer mclnn; upgrade to read it")
    parse(Settings, values, path)  # first alone, so that a fault in it is blamed on it
    overruled = set(flags.get("rules", ()))
    if "watch" in overruled:
        overruled.add("ignore")  # or the file could hide the very labels that were asked for
    for table in _rule_tables(values):
        for key in overruled:
            table.pop(key, None)
    values = merged(values, flags) | {"alerts": values.get("alerts", []) + flags.get("alerts", [])}
    return parse(Settings, values, "the arguments")


def _rule_tables(values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield values.get("rules", {})
    yield from values.get("sources", [])
    for table in (values, *values.get("sources", [])):
        yield from table.get("labels", {}).values()
