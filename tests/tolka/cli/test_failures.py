"""Each failure is one line with its cause and remedy, and its own exit code."""

import json
import shutil
import socket
import sys

import pytest

from tests.hub import running_hub
from tests.servers import TOLKA
from tolka.service.engine.devices import choose_device

FREE_PORTS = ("--grpc-port=0", "--http-port=0")
TRANSLATE = ("translate", "--to=de", "Hello.")


def assert_fails(done, code, *named):
    assert (done.returncode, done.stdout) == (code, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("tolka: ")
    assert [part for part in named if part not in line] == []


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        ((*TRANSLATE, "--model=./nowhere"), 3, ("./nowhere", "Hugging Face id")),
        (("serve", *FREE_PORTS, "--model=/no/such/folder"), 3, ("/no/such/folder",)),
        (("export", "./nowhere", "out"), 3, ("./nowhere",)),
        (("export", "a/b", "out", "--precision=float16"), 2, ("float16", "--device")),
        ((*TRANSLATE, "--pair=english"), 2, ("en-de",)),
        (("translate", "--to=ja", "Hello."), 2, ("from en to ja", "tolka models")),
        (("translate", "--from=tlh", "--to=de", "Hello."), 2, ("from tlh to de", "--model")),
        (("models", "--from=tlh"), 2, ("from tlh",)),
        (("models", "--to=Spanish"), 2, ("Spanish", "language tag")),
        (("serve", *FREE_PORTS, "--languages=en,de,tlh"), 2, ("tlh", "tolka models")),
        (("translate", "Hello."), 2, ("--to", "--help")),
        ((*TRANSLATE, "--file=a.txt"), 2, ("not both",)),
        ((*TRANSLATE, "--output=."), 4, ("--output",)),
        ((*TRANSLATE, f"--output={__file__}/a.txt"), 4, ("a.txt", "--output")),
        ((*TRANSLATE, "--output=new/"), 2, ("--output", "--file")),
        ((*TRANSLATE, "--timeout=nan"), 2, ("--timeout", "not a number")),
        (("translate", "--to=d\udce9", "--server=127.0.0.1:0", "Hello."), 2, ("UTF-8",)),
        (("serve", *FREE_PORTS, "--max-connection-age=nan"), 2, ("--max-connection-age",)),
        ((*TRANSLATE, "--tls"), 2, ("--tls", "--server")),
        (("translate", "--to=de", "--file=absent.txt"), 2, ("absent.txt", "No such file")),
        (("translate", "--to=de", "--file=."), 2, ("--output",)),
        (("serve", *FREE_PORTS, "--beam-size=9"), 2, ("--beam-size",)),
        (("serve", *FREE_PORTS, "--tls-cert=a.pem"), 2, ("--tls-key",)),
        (("serve", *FREE_PORTS, "--tls-cert=a.pem", "--tls-key=b.pem"), 4, ("a.pem", "No such file")),
        (("serve", *FREE_PORTS, "--api-key-file=absent"), 4, ("absent", "--api-key-file")),
        (("serve", *FREE_PORTS, "--api-key= "), 4, ("blank",)),
    ],
)
def test_mistaken_arguments(tolka, arguments, code, named):
    assert_fails(tolka(*arguments), code, *named)


def test_an_output_that_links_to_itself(tolka, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert_fails(tolka(*TRANSLATE, "--output=loop"), 4, "--output")


def test_an_unknown_model(tolka, tmp_path):
    with running_hub({}) as hub:
        done = tolka(*TRANSLATE, "--model=nobody/nothing", variables=hub.variables(tmp_path), program=TOLKA)
    progress, failure = done.stderr.splitlines()
    assert (done.returncode, "Loading" in progress) == (3, True)
    assert failure.startswith("tolka: ")
    assert "nobody/nothing" in failure


def test_an_unserved_language(tolka, t5_bundle):
    assert_fails(tolka("translate", "--to=ja", "--from=en", "--model", t5_bundle, "Hello."), 2, "ja", "de")


def test_a_bundle_of_another_precision(tolka, t5_bundle):
    assert_fails(tolka(*TRANSLATE, "--model", t5_bundle, "--precision=float32"), 2, "int8", "--precision")


def test_a_damaged_or_newer_bundle(tolka, t5_bundle, tmp_path):
    bundle = shutil.copytree(t5_bundle, tmp_path / "bundle")
    max(bundle.iterdir(), key=lambda file: file.stat().st_size).write_bytes(b"cut short")
    assert_fails(tolka(*TRANSLATE, "--model", bundle), 4, "damaged", "tolka export")
    served = tolka("serve", *FREE_PORTS, "--model", bundle, "--log-level=warning", program=TOLKA)
    assert_fails(served, 4, "damaged", "tolka export")

    (bundle / "manifest.json").write_text(json.dumps({"format_version": 999}))
    assert_fails(tolka("serve", *FREE_PORTS, "--model", bundle), 4, "999", "Upgrade")
    (bundle / "manifest.json").unlink()
    assert_fails(tolka(*TRANSLATE, "--model", bundle), 4, "damaged", "manifest.json")


@pytest.mark.parametrize("flag", ["--grpc-port", "--http-port"])
def test_a_port_in_use(tolka, t5_bundle, flag):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        done = tolka("serve", *FREE_PORTS, flag, port, "--model", t5_bundle, program=TOLKA)
    assert_fails(done, 4, f"{port} is in use", flag)


@pytest.mark.parametrize("arguments", [TRANSLATE, ("export", "google-t5/t5-small", "out")])
def test_a_missing_extra(tolka, arguments):
    without_torch = (sys.executable, "-c", "import sys; sys.modules['torch'] = None; import tolka.__main__")
    assert_fails(tolka(*arguments, program=without_torch), 4, "torch", "tolka[export]")


def test_cuda_where_there_is_none(tolka):
    if choose_device("auto").device == "cuda":
        pytest.skip("this machine has a usable GPU")
    assert_fails(tolka("serve", *FREE_PORTS, "--device=cuda"), 4, "CUDA")


@pytest.mark.parametrize(("encoding", "cause"), [("cp1252", "line 2 has the byte 0xE9"), ("utf-16-be", "UTF-8")])
def test_a_file_that_is_not_utf_8(tolka, tmp_path, encoding, cause):
    (tmp_path / "menu.txt").write_bytes("Menu\nThe café is open.".encode(encoding))
    assert_fails(tolka("translate", "--to=de", "--file=menu.txt"), 2, "menu.txt", cause, "Save it as UTF-8")


def test_a_bad_variable_is_named(tolka):
    assert_fails(tolka("serve", *FREE_PORTS, variables={"TOLKA_THREADS": "many"}), 2, "TOLKA_THREADS")
