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


@pytest.fixture(autouse=True)
def long_head_start(monkeypatch):
    """On a busy machine an item could use up its head start, and be overtaken."""
    monkeypatch.setattr(remote, "HEAD_START_SECONDS", 60)


@pytest.fixture
def short_head_start(monkeypatch, long_head_start):
    monkeypatch.setattr(remote, "HEAD_START_SECONDS", 0.3)
