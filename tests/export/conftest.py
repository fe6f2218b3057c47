import pytest
from engines import Engines


@pytest.fixture(scope="session")
def engines():
    with Engines() as running:
        yield running
