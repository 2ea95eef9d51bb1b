"""The settings of clips."""

from pydantic import Field

from .table import Table


class Clips(Table):
    """[clips]: how much audio is kept of each event, and where."""

    folder: str = ""
    before_seconds: float = Field(2.0, ge=0, le=60)
    after_seconds: float = Field(1.0, ge=0, le=60)
    max_seconds: float = Field(300.0, ge=1, le=3600)
    quota_mb: float = Field(1000.0, gt=0)
    keep_speech: bool = False
