"""The settings of the broker, the webhook and the metrics."""

import re
from typing import Any

from pydantic import Field, model_validator

from .table import Table

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Mqtt(Table):
    """[mqtt]: the broker to publish to."""

    url: str = ""
    prefix: str = Field("mclnn/{host}", pattern=r"^[^+#$\x00-\x1f][^+#\x00-\x1f]*$")
    discovery_prefix: str = Field("homeassistant", pattern=r"^[^+#\x00-\x1f]*$")
    ca_file: str = ""


class Webhook(Table):
    """[webhook]: the address that each event is posted to."""

    url: str = ""
    timeout_seconds: float = Field(30.0, gt=0, le=300)
    headers: dict[str, str] = Field({}, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _check_headers(cls, table: Any) -> Any:
        """Pydantic's own errors would quote the value, which may be a token."""
        headers = table.get("headers", {}) if isinstance(table, dict) else {}
        if not isinstance(headers, dict) or not all(map(HEADER_NAME.fullmatch, headers)):
            raise ValueError('write the headers as in { Authorization = "Bearer TOKEN" }')
        for name, value in headers.items():
            if not (isinstance(value, str) and value.isascii() and value.isprintable()):
                raise ValueError(f"the header {name} must be one line of ASCII, in quotes")
        return table


class Metrics(Table):
    """[metrics]: where Prometheus metrics are served."""

    address: str = ""
