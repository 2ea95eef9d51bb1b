import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side

import pytest
from hypothesis import settings

from mclnn.export.modelfile import load_model

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    """So that no test reads the checkout's config.toml, or writes beside it."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def model():
    return load_model()
