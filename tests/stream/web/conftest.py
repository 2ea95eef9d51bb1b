import pytest

from tests.rigs import needs
from tests.rigs.page import Served


@pytest.fixture
def serve(tmp_path, model):
    """Gives `Served`, for this test's folder and the default model."""
    needs.module("starlette")
    return lambda *names, **web: Served(tmp_path / "data", model, names or ("yard",), **web)


@pytest.fixture
def served(serve):
    with serve() as served:
        yield served
