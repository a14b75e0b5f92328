import pytest

from tests.servers import running_server


@pytest.fixture(scope="module")
def server(toy_bundle):
    with running_server("--model", toy_bundle, "--threads=1", "--max-texts=4") as server:
        yield server
