from mclnn.stream.snapshot import Delivery, Snapshot
from tests.rigs import needs
from tests.rigs.receivers import fetch
from tests.rigs.servers import HOST, accepts, free_port

needs.module("prometheus_client")

from mclnn.stream.outputs.metrics import MetricsOutput  # noqa: E402


def test_the_metrics_name_no_server_on_the_internet_and_free_their_port():
    names = ["JSON at secret.example.org", "JSON at secret.example.org:8 (2)", "ntfy at pi.local"]
    metrics = MetricsOutput(f"{HOST}:{(port := free_port())}")
    metrics.show(Snapshot((), deliveries=tuple(Delivery(name, 1) for name in names)))
    text = fetch(f"http://{HOST}:{port}/metrics").decode()
    metrics.close()
    assert not accepts(port)
    assert "secret" not in text
    for name in ("JSON on the internet", "JSON on the internet (2)", "ntfy at pi.local"):
        assert f'mclnn_output_dropped_total{{output="{name}"}} 1.0' in text
