import pytest

from visword.registry import registry


@pytest.fixture(autouse=True)
def own_registry():
    """What an example registers is forgotten after it."""
    yield
    registry.cache_clear()
