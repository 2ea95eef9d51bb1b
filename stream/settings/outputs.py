"""The settings of the broker, the webhook and the metrics."""

from pydantic import Field

from .table import Table


class Mqtt(Table):
    """[mqtt]: the broker to publish to."""

    url: str = ""
    prefix: str = Field("mclnn/{host}", pattern=r"^[^+#$\x00-\x1f][^+#\x00-\x1f]*$")
    discovery_prefix: str = Field("homeassistant", pattern=r"^[^+#\x00-\x1f]*$")
    ca_file: str = ""


class Webhook(Table):
    """[webhook]: the address that each event is posted to."""

    url: str = ""
    timeout_seconds: float = Field(5.0, gt=0, le=300)


class Metrics(Table):
    """[metrics]: where Prometheus metrics are served."""

    address: str = ""
