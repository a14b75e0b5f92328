import hashlib
import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import tolka.service.engine.runtime  # noqa: F401  (turns telemetry off before anything else imports onnxruntime)

T5 = "google-t5/t5-small"
ROOT = Path(__file__).parent.parent
EXPORTER_CODE = (
    "model/**/*.py",
    "export/*.py",
    "service/manifest.py",
    "service/tokenizer.py",
    "service/engine/conventions.py",
)


def pytest_configure(config):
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
