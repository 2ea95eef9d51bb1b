"""The listener's settings. config.toml holds the same defaults, with comments."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from ..model.common.errors import UsageError
from ..model.common.schema import Schema, merged, parse, read_toml

MAX_LIVE_SOURCES = 512

Threshold = Annotated[float, Field(gt=0, le=1)]
Level = Annotated[float, Field(ge=-120, le=0)]
Seconds = Annotated[float, Field(ge=0, le=3600)]


class Table(Schema):
    model_config = ConfigDict(strict=True)  # `true` is not a threshold


class Vote(Table):
    method: Literal["probability", "majority"] = "probability"
    seconds: float = Field(0.2, gt=0, le=60)


class LabelRule(Table):
    """What is left out comes from the next more general rule."""

    threshold: Threshold | None = None
    min_level_db: Level | None = None
    confirm_seconds: Seconds | None = None
    hold_seconds: Seconds | None = None


class Rules(LabelRule):
    min_level_db: Level | None = -60.0
    confirm_seconds: Seconds | None = 0.2
    hold_seconds: Seconds | None = 3.0
    watch: list[str] = []
    ignore: list[str] = []


class Source(LabelRule):
    name: str | None = Field(None, min_length=1)
    input: str | None = Field(None, min_length=1)
    device: int | str | None = None
    raw: str | None = None
    watch: list[str] | None = None
    ignore: list[str] | None = None
    labels: dict[str, LabelRule] = {}

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.input is None) == (self.device is None):
            raise ValueError("a source needs either 'input' or 'device'")
        return self


class Mqtt(Table):
    url: str = ""
    prefix: str = Field("mclnn/{host}", pattern=r"^[^+#$\x00-\x1f][^+#\x00-\x1f]*$")
    discovery_prefix: str = Field("homeassistant", pattern=r"^[^+#\x00-\x1f]*$")
    ca_file: str = ""


class Webhook(Table):
    url: str = ""
    timeout_seconds: float = Field(5.0, gt=0, le=300)


class Clips(Table):
    folder: str = ""
    before_seconds: float = Field(2.0, ge=0, le=60)
    after_seconds: float = Field(1.0, ge=0, le=60)
    max_seconds: float = Field(300.0, ge=1, le=3600)
    quota_mb: float = Field(1000.0, gt=0)
    keep_speech: bool = False


class Metrics(Table):
    address: str = ""


class Settings(Table):
    version: Literal[1] = 1
    model: str = "default"
    provider: Literal["auto", "cuda", "cpu"] = "auto"
    lost_after_seconds: float = Field(4.0, ge=1, le=3600)
    vote: Vote = Vote()
    rules: Rules = Rules()
    labels: dict[str, LabelRule] = {}
    sources: list[Source] = []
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
