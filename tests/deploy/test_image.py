"""The image's steps, replayed from the Dockerfile. They download packages, as a build does."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from tests.deploy.programs import DEPLOY
from tests.deploy.replay import Build
from tests.servers import PATIENCE_SECONDS, environment, running_server
from tests.toy import sentence_pairs, toy_checkpoint

GERMAN, ENGLISH = sentence_pairs("de", "en")[0]


@pytest.fixture(scope="module")
def image(tmp_path_factory, toy_bundle):
    """With two models: a checkpoint to export, and a bundle that only its owner could read."""
    folder = tmp_path_factory.mktemp("image")
    build = Build(folder, {"MODELS": "bundles/checkpoint,bundles/ready"})
    toy_checkpoint("tolka", build.context / "bundles/checkpoint")
    shutil.copytree(toy_bundle, build.context / "bundles/ready").chmod(0o700)
    yield build.stage("cpu")
    shutil.rmtree(folder)


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(("mounted", "models"), [(False, 2), (True, 1)], ids=["baked", "mounted"])
def test_serves_offline_without_torch_root_or_anything_writable(image, toy_bundle, tmp_path, mounted, models):
    mounts = {"/models": shutil.copytree(toy_bundle, tmp_path / "models/toy").parent} if mounted else {}
    start = image.command("ENTRYPOINT") + image.command("CMD")
    task = json.dumps([start, image.command("HEALTHCHECK"), GERMAN, PATIENCE_SECONDS])
    result = image.run(["python", "-c", Path(__file__).with_name("inside_image.py").read_text(), task], mounts)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {
        "user": 65532,
        "interfaces": ["lo"],
        "writable": [],
        "exporter_packages": [],
        "healthy_before_start": False,
        "models": models,
        "translation": ENGLISH,
        "exit_code": 0,
    }


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_kernels_and_fused_graphs_are_baked_in(image):
    script = "import tolka, subprocess; subprocess.Popen = None; tolka.Translator('/models/002-ready')"
    result = image.run(["python", "-c", script], {})
    assert result.returncode == 0, result.stderr


def test_health_check_follows_readiness_under_mutual_tls(toy_bundle, tmp_path):
    pem = tmp_path / "server.pem"
    trustme.CA().issue_cert("tolka.example").private_key_and_cert_chain_pem.write_to_path(pem)
    tls = {"TOLKA_TLS_CERT": pem, "TOLKA_TLS_KEY": pem, "TOLKA_TLS_CLIENT_CA": pem}
    with running_server("--model", toy_bundle, f"--drain-delay={PATIENCE_SECONDS}", variables=tls) as server:

        def check():
            variables = environment(tls | {"TOLKA_HTTP_PORT": server.http_url.rpartition(":")[2]})
            command = [sys.executable, DEPLOY / "container/healthcheck.py"]
            result = subprocess.run(command, env=variables, capture_output=True, timeout=PATIENCE_SECONDS)
            return result.returncode, json.loads(result.stdout)["status"]

        assert check() == (0, "ok")
        server.process.terminate()
        server.wait_for("stopping")
        assert check() == (1, "stopping")
