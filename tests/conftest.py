import os
import signal
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["XDG_DATA_HOME"] = tempfile.mkdtemp()  # for fixtures that outlast a test
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side

import pytest
from hypothesis import settings

from mclnn.export.modelfile import load_model

# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    """So that no test reads the checkout's config.toml, or touches the user's data folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path.with_name(f"{tmp_path.name}-data")))


@pytest.fixture(scope="session")
def model():
    return load_model()
