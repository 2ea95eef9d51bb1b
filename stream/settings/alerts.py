"""The settings of alerts."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from ...model.common.labels import Severity
from .rules import LabelRule
from .schedule import Names, Schedule, minute_of_day

LongSeconds = Annotated[float, Field(ge=0, le=31 * 86_400)]


class LabelSettings(LabelRule):
    """[labels.x]: one label's rule, and how much its notices matter."""

    severity: Severity | None = None  # None means the model's


class Alert(Schedule):
    """[[alerts]]: which events are worth a notice or a command, and where they go."""

    name: str = ""
    labels: Names = []  # none means the model's alert labels
    sources: Names = []  # none means all
    min_seconds: LongSeconds = 0.0
    min_level_db: float | None = Field(None, ge=-120, le=200)  # dBFS; above 0, calibrated dB
    min_events: int = Field(1, ge=1, le=10_000)
    within_seconds: LongSeconds = 600.0  # the time in which `min_events` must come
    cooldown_seconds: LongSeconds | None = None  # None means each label's own
    lost_seconds: LongSeconds | None = 60.0  # `false` in the file gives None, which means never
    digest_at: str = ""  # a time of day
    digest_only: bool = False
    notify: Names = Field([], repr=False)
    attach_clip: bool = False
    command: list[str] = Field([], repr=False)
    timeout_seconds: float = Field(30.0, gt=0, le=3600)

    @model_validator(mode="before")
    @classmethod
    def _command_is_a_list(cls, table: Any) -> Any:
        """Pydantic's own error would quote the command, which may hold a token."""
        if isinstance(table, dict) and isinstance(table.get("command"), str):
            raise ValueError(
                'no shell runs the command, so list its words: ["program", "argument"]'
            )
        return table

    @field_validator("lost_seconds", mode="before")
    @classmethod
    def _false_means_never(cls, seconds: object) -> object:
        return None if seconds is False else seconds

    @field_validator("digest_at")
    @classmethod
    def _is_a_time_of_day(cls, text: str) -> str:
        if text and minute_of_day(text.strip()) is None:
            raise ValueError("write a time of day, as in '08:00'")
        return text.strip()

    @model_validator(mode="after")
    def _can_tell_something(self) -> Self:
        if not self.notify and not self.command:
            raise ValueError("an alert needs 'notify' or 'command'")
        if self.digest_at and not self.notify:
            raise ValueError("a digest is a notice, so 'digest_at' needs 'notify'")
        if self.digest_only and not self.digest_at:
            raise ValueError("'digest_only' needs 'digest_at', as in digest_at = '08:00'")
        return self
