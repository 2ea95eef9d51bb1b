"""The settings of a source."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .rules import LabelRule

MAX_LIVE_SOURCES = 1024


class SourceSettings(LabelRule):
    """[[sources]]: where one source's audio comes from, and its own rules."""

    name: str | None = Field(None, min_length=1)
    input: str | None = None  # any constraint would refuse a path that is not UTF-8
    device: int | str | None = None
    raw: str | None = None
    channel: int | None = Field(None, ge=1)  # counted from 1; None follows the sound
    ca_file: str = ""  # the authorities to trust for a stream over TLS, instead of the system's
    verify_certificate: bool = True
    transport: Literal["tcp", "udp"] = "tcp"  # of RTSP
    calibration_db: float | None = Field(None, ge=0, le=200)  # added to dBFS to give dB SPL
    watch: list[str] | None = None
    ignore: list[str] | None = None
    labels: dict[str, LabelRule] = {}

    @model_validator(mode="after")
    def _has_one_usable_origin(self) -> Self:
        if (self.input is None) == (self.device is None):
            raise ValueError("a source needs either 'input' or 'device'")
        if self.input == "":
            raise ValueError("a source's 'input' is empty; give a file, a URL or -")
        if "\0" in f"{self.input}{self.ca_file}":
            raise ValueError("a path or a URL cannot hold the character \\u0000")
        return self
