"""Each way to fail has its own line. The hub's library reads its address once, so each test needs a process."""

import os
import subprocess
import sys

import pytest

from tests.hub import running_hub

FETCH = """
import errno, os, sys, time
from huggingface_hub import file_download
from tolka.model.files import locate
from tolka.service.errors import TolkaError

def no_space(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

time.sleep = lambda seconds: None  # between retries
if "full" in sys.argv:
    file_download.http_get = no_space
try:
    print(locate("toys/model", report=print).require("model.safetensors").name)
except TolkaError as error:
    print(f"{type(error).__name__}: {error}")
"""


@pytest.fixture
def hub(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(bytes(12_000_000))
    with running_hub({"toys/model": folder}) as running:
        yield running


def fetch(hub, tmp_path, *arguments):
    variables = os.environ | hub.variables(tmp_path / "home")
    done = subprocess.run([sys.executable, "-c", FETCH, *arguments], env=variables, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.splitlines()


def test_a_large_download_reports_its_progress(hub, tmp_path):
    first, *_, last, name = fetch(hub, tmp_path)
    assert (first, last) == tuple(f"Downloading model.safetensors: {done} of 12 MB" for done in (0, 12))
    assert name == "model.safetensors"


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/", 403, "refuses access to toys/model (HTTP 403)"),
        ("/", 503, "failed while sending config.json of toys/model (HTTP 503)"),
        ("/tree/", 500, "failed while listing the files of toys/model (HTTP 500)"),
        ("/tree/", 404, "failed while listing the files of toys/model (HTTP 404)"),
    ],
)
def test_a_hub_that_refuses_or_fails(hub, tmp_path, path, status, said):
    hub.faults[path] = status
    (line,) = fetch(hub, tmp_path)
    assert line.startswith("SetupError") and said in line


def test_a_hub_that_is_down(hub, tmp_path):
    hub.shutdown()
    hub.server_close()
    (line,) = fetch(hub, tmp_path)
    assert "out of reach" in line


def test_a_full_disk(hub, tmp_path):
    (line,) = fetch(hub, tmp_path, "full")
    assert "disk is full" in line and "HF_HOME" in line


def test_weights_that_another_library_cached_need_no_listing(hub, tmp_path):
    fetch(hub, tmp_path)
    (record,) = (tmp_path / "home/assets/tolka").iterdir()
    record.unlink()
    hub.faults["/tree/"] = 500
    assert fetch(hub, tmp_path) == ["model.safetensors"]
