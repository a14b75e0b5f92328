import pytest

import tolka
from tests.servers import running_server


@pytest.fixture(scope="session")
def server(t5_bundle):
    """A server with default settings."""
    with running_server("--model", t5_bundle) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with tolka.Client(server.grpc_address, retries=0) as connected:
        yield connected


@pytest.fixture(scope="session")
def guarded_server(t5_bundle, tmp_path_factory):
    """A server with keys and small limits, set up through variables alone."""
    key_file = tmp_path_factory.mktemp("keys") / "keys.txt"
    key_file.write_bytes(b"\xef\xbb\xbffile-key\r\n\r\n# retired-key\r\n")
    variables = {
        "TOLKA_MODEL": t5_bundle,
        "TOLKA_API_KEY": "first-key, second-key",
        "TOLKA_API_KEY_FILE": key_file,
        "TOLKA_MAX_REQUEST_BYTES": 2000,
        "TOLKA_MAX_TEXTS": 5,
        "TOLKA_CORS_ORIGIN": "https://app.example,https://other.example",
        "TOLKA_LOG_LEVEL": "DEBUG",
    }
    with running_server(variables=variables) as running:
        yield running
