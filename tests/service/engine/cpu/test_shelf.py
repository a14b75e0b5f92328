import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.conftest import ROOT
from tolka import Translator
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu import shelf

BUNDLE = Bundle.open(ROOT / "tests/export/stored_bundles/format-1")
JOB = ["graphs", str(BUNDLE.folder), BUNDLE.fingerprint]


@pytest.fixture(scope="module")
def content():
    return shelf._make(JOB)


@pytest.fixture
def made(monkeypatch, tmp_path, content):
    """The jobs that the shelf has asked for."""
    jobs = []
    monkeypatch.setenv("TOLKA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(shelf, "_make", lambda job: jobs.append(job) or content)
    return jobs


def fetch(key="key"):
    return {name: np.array(array).tobytes() for name, array in shelf.fetch("graphs", key, JOB).arrays.items()}


def test_an_entry_is_made_once_for_each_key_and_version_of_the_code(made, monkeypatch):
    assert fetch() == fetch() == fetch("another CPU") and len(made) == 2
    monkeypatch.setattr(shelf, "_code_digest", lambda: "newer")
    assert {"encode", "step"} < fetch().keys() and len(made) == 3


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-5000], lambda data: data[:9000] + b"?" + data[9001:]]
)
def test_a_damaged_entry_is_made_again(made, tmp_path, damage):
    whole = fetch()
    (path,) = (tmp_path / "compiled").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert fetch() == fetch() == whole and len(made) == 2


def test_with_nowhere_to_keep_it_an_entry_is_made_each_time(made, tmp_path, monkeypatch):
    whole = fetch()
    (tmp_path / "file").touch()
    monkeypatch.setenv("TOLKA_CACHE_DIR", str(tmp_path / "file/cache"))
    assert fetch() == fetch() == whole and len(made) == 3


def test_entries_that_go_unused_are_removed(made, tmp_path):
    fetch("used"), fetch("unused")
    for path in (tmp_path / "compiled").iterdir():
        os.utime(path, (0, time.time() - 40 * 24 * 3600))
    fetch("used"), fetch("new"), fetch("used")
    assert len(list((tmp_path / "compiled").iterdir())) == 2 and len(made) == 3


def test_a_failure_names_its_cause(tmp_path):
    with pytest.raises(shelf.UnfusedError, match=r"graphs failed.*manifest\.json"):
        shelf._make(["graphs", str(tmp_path), ""])


def test_a_bundle_that_is_swapped_meanwhile_is_not_kept_under_the_old_key():
    with pytest.raises(shelf.UnfusedError, match="changed meanwhile"):
        shelf._make([*JOB[:2], "of another bundle"])


def test_the_maker_has_our_import_path_and_may_print_as_it_starts(tmp_path, monkeypatch, content):
    (tmp_path / "sitecustomize.py").write_text("print('ready', end='', flush=True); open(__file__ + '.ran', 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    assert shelf._make(JOB)[:] == content[:] and (tmp_path / "sitecustomize.py.ran").exists()


def test_half_an_entry_is_refused_whatever_the_exit_code(tmp_path, monkeypatch, content):
    (tmp_path / "half").write_bytes(shelf._START + len(content).to_bytes(8) + content[: len(content) // 2])
    (tmp_path / "short.py").write_text("import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(shelf, "_MAKER", "short")
    with pytest.raises(shelf.UnfusedError):
        shelf._make([str(tmp_path / "half")])


def translation_by(folder):
    with Translator(folder) as translator:
        return translator.translate("Der Hund sieht den Wolf.", "en", source="de").text


def test_a_bundle_of_links_into_a_store_is_fused(tmp_path, monkeypatch, caplog):
    translation_by(BUNDLE.folder)  # loads the kernels
    monkeypatch.setenv("TOLKA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "snapshot").mkdir()
    for number, file in enumerate(BUNDLE.folder.iterdir()):
        (tmp_path / "snapshot" / file.name).symlink_to(shutil.copy(file, tmp_path / f"blob-{number}"))
    assert (translation_by(tmp_path / "snapshot"), caplog.text) == ("The dog sees the wolf.", "")


def test_with_no_python_to_start_a_bundle_runs_unfused(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("TOLKA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert translation_by(BUNDLE.folder) == "The dog sees the wolf." and "runs unfused" in caplog.text


def test_a_translator_holds_neither_the_compiler_nor_a_second_runtime():
    script = (
        f"import sys, tolka; translator = tolka.Translator({JOB[1]!r});"
        "print(translator.translate('Der Hund sieht den Wolf.', 'en', source='de').text,"
        "{'numba', 'onnx', 'onnxruntime', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "The dog sees the wolf. set()\n"
