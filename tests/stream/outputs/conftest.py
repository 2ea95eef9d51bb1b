import pytest

from mclnn.stream.outputs import remote
from tests.rigs.outputs import warnings_logged


@pytest.fixture
def warned():
    with warnings_logged() as texts:
        yield texts


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(remote, "LAST_RETRY_SECONDS", 0.02)
