"""The settings of scheduled pauses."""

from typing import Literal, Self

from pydantic import model_validator

from .schedule import Names, Schedule


class PauseSchedule(Schedule):
    """[[pauses]]: the hours and days on which sources are paused."""

    kind: Literal["mute", "privacy"]
    sources: Names = []  # none means all

    @model_validator(mode="after")
    def _has_times(self) -> Self:
        if not self.hours and not self.days:
            raise ValueError("a pause needs 'hours' or 'days', as in hours = '22:00-07:00'")
        return self
