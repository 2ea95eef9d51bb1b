import time

import pytest

from tests.rigs.receivers import Ntfy


@pytest.fixture(scope="package")
def ntfy():
    with Ntfy() as server:
        yield server


@pytest.fixture
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()
