"""The settings of alerts."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from .schedule import Names, Schedule

LongSeconds = Annotated[float, Field(ge=0, le=31 * 86_400)]


class Alert(Schedule):
    """[[alerts]]: which events are worth a notice or a command, and where they go."""

    name: str = ""
    labels: Names = []  # none means the model's alert labels
    sources: Names = []  # none means all
    min_seconds: LongSeconds = 0.0
    cooldown_seconds: LongSeconds = 300.0
    lost_seconds: LongSeconds | None = 60.0  # `false` in the file gives None, which means never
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

    @model_validator(mode="after")
    def _has_a_route(self) -> Self:
        if not self.notify and not self.command:
            raise ValueError("an alert needs 'notify' or 'command'")
        return self
