import pytest

from support.postgres import postgres_server


@pytest.fixture(scope="module")
def server():
    with postgres_server("fsync=off") as server:
        yield server
