import hashlib
import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import tolka.service.engine.runtime
from tests.servers import running_server

T5 = "google-t5/t5-small"
ROOT = Path(__file__).parent.parent
EXPORTER_CODE = (
    "model/**/*.py",
    "export/**/*.py",
    "service/manifest.py",
    "service/tokenizer.py",
    "service/engine/conventions.py",
)


def pytest_configure(config):
    if float(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 300:  # one of many days overflows a slow connection's poll
        os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"
    os.environ["TOLKA_CACHE_DIR"] = str(
        config.cache.mkdir("tolka")
    )  # kernels are compiled once, and not into the user's


@pytest.fixture(scope="session")
def t5_bundle_for(pytestconfig):
    """Exports t5-small, once for each version of the exporter."""
    code = b"".join(path.read_bytes() for pattern in EXPORTER_CODE for path in sorted(ROOT.glob(pattern)))
    version = hashlib.sha256(code).hexdigest()[:12]
    cache = pytestconfig.cache.mkdir("bundles")

    def bundle_for(device, precision):
        kind = f"t5-small-{device}-{precision}"
        folder = cache / f"{kind}-{version}"
        with FileLock(cache / f"{kind}.lock"):
            if not folder.exists():
                from tolka.export.exporter import export_bundle

                for outdated in sorted(cache.glob(f"{kind}-*"), key=lambda path: path.stat().st_mtime)[:-2]:
                    shutil.rmtree(outdated)
                export_bundle(T5, folder, device, precision)
        return folder

    return bundle_for


@pytest.fixture(scope="session")
def t5_bundle(t5_bundle_for):
    return t5_bundle_for("cpu", "int8")


@pytest.fixture(scope="session")
def t5_float32_bundle(t5_bundle_for):
    return t5_bundle_for("cpu", "float32")


@pytest.fixture(scope="session")
def toy_bundle(tmp_path_factory):
    """A tiny German to English model, trained here, in int8."""
    from tests.toy import toy_checkpoint
    from tolka.export.exporter import export_bundle

    folder = tmp_path_factory.mktemp("toy")
    export_bundle(str(toy_checkpoint("tolka", folder / "toy-de-en")), folder / "bundle")
    return folder / "bundle"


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
