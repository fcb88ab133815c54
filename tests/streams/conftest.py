import importlib
from pathlib import Path

import pytest

from stratagem.streams import warm_up


@pytest.fixture(scope="session", autouse=True)
def warm():
    """Kernels load before any test that has a short limit."""
    warm_up()


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module
