import itertools

import pytest
from servers import Server, free_address

NAMES = (f"t{number}" for number in itertools.count())


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), free_address()) as running:
        yield running


@pytest.fixture(scope="session")
def connection(server):
    with server.connect() as connected:
        yield connected


@pytest.fixture(scope="session")
def create(connection):
    return lambda schema, **given: connection.create_table(next(NAMES), schema, **given)
