"""What every table of the settings builds on."""

from typing import Annotated

from pydantic import ConfigDict, Field

from ...model.common.schema import Schema

Threshold = Annotated[float, Field(gt=0, le=1)]
Level = Annotated[float, Field(ge=-120, le=0)]
Seconds = Annotated[float, Field(ge=0, le=3600)]


class Table(Schema):
    """A table of the settings file. No value is converted, so `true` is not a threshold."""

    model_config = ConfigDict(strict=True)
