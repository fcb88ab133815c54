import pytest

from stratagem.streams import warm_up


@pytest.fixture(scope="session", autouse=True)
def warm():
    """Kernels load before any test that has a short limit."""
    warm_up()
