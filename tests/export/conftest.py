import pytest
from engines import Engines


@pytest.fixture(scope="session")
def engines():
    with pytest.MonkeyPatch.context() as patch, Engines() as running:
        # A JVM that runs for seconds spends most of them in its optimizing compiler.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        yield running
