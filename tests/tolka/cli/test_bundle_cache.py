import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.servers import TOLKA
from tests.toy import sentence_pairs, toy_checkpoint
from tolka.local import bundle_cache
from tolka.local.bundle_cache import cached_bundle
from tolka.local.export_process import ExportJob
from tolka.service.errors import SetupError
from tolka.service.manifest import read_manifest


def test_two_first_uses_export_once_and_the_next_needs_no_exporter(tolka, tmp_path, monkeypatch):
    monkeypatch.setenv("TOLKA_CACHE_DIR", str(tmp_path / "cache"))
    checkpoint = toy_checkpoint("tolka", tmp_path / "toy")
    ((german, english),) = sentence_pairs("de", "en", 1)
    arguments = (
        "translate",
        "--from=de",
        "--to=en",
        "--precision=float32",
        "--device=cpu",
        "--model",
        checkpoint,
        german,
    )
    with ThreadPoolExecutor(2) as pool:
        first_uses = list(pool.map(lambda _: tolka(*arguments, program=TOLKA), range(2)))
    assert [done.stdout for done in first_uses] == [f"{english}\n"] * 2
    assert sorted("Licence" in done.stderr for done in first_uses) == [False, True]

    script = "import sys; sys.modules.update(torch=None, huggingface_hub=None); import tolka.__main__"
    again = tolka(*arguments, program=(sys.executable, "-c", script))
    assert (again.stdout, again.stderr) == (f"{english}\n", "")
    assert len(list((tmp_path / "cache").glob("*/*/manifest.json"))) == 1


@pytest.fixture
def exports(monkeypatch, tmp_path, t5_bundle):
    """The exports that the cache asks for. Each is answered with links to a bundle that is already made."""
    asked = []

    def run_apart(job, report):
        asked.append(job)
        shutil.copytree(t5_bundle, job.destination, copy_function=lambda old, new: Path(new).symlink_to(old))

    monkeypatch.setattr(ExportJob, "run_apart", run_apart)
    monkeypatch.setenv("TOLKA_CACHE_DIR", str(tmp_path / "cache"))
    return asked


def test_device_precision_and_exporter_each_get_a_bundle_of_the_same_revision(exports, monkeypatch, t5_bundle):
    kinds = [("cpu", "int8"), ("cpu", "float32"), ("cuda", "float32"), ("cpu", "int8")]
    bundles = [cached_bundle("owner/model", *kind, print) for kind in kinds]
    monkeypatch.setattr(bundle_cache, "_EXPORTER_FILES", ())
    bundles.append(cached_bundle("owner/model", "cpu", "int8", print))
    assert len(set(bundles)) == 4
    revision = read_manifest(t5_bundle).origin.revision
    assert [job.revision for job in exports] == [None, revision, revision, revision]


def test_a_change_to_a_checkpoint_folder_is_noticed(exports, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = tmp_path / "tuned/model.safetensors"
    weights.parent.mkdir()
    weights.write_text("first")
    first = cached_bundle("tuned", "cpu", "int8", print)
    assert cached_bundle(str(weights.parent), "cpu", "int8", print) == first
    weights.write_text("second")
    assert cached_bundle("tuned", "cpu", "int8", print) != first
    assert len(exports) == 2


def test_a_bundle_that_lost_a_file_is_made_again(exports):
    bundle = cached_bundle("owner/model", "cpu", "int8", print)
    lost = bundle / next(iter(read_manifest(bundle).files))
    lost.unlink()
    assert cached_bundle("owner/model", "cpu", "int8", print) == bundle
    assert lost.exists()


def test_a_bundle_with_a_changed_byte_is_made_again(exports):
    changed = cached_bundle("owner/model", "cpu", "int8", print) / "step.onnx"
    content = changed.read_bytes()
    changed.unlink()  # it is a link to the shared bundle
    changed.write_bytes(b"?" + content[1:])
    cached_bundle("owner/model", "cpu", "int8", print)
    assert changed.read_bytes() == content


def test_a_cache_that_cannot_be_written_names_the_variable(exports, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(SetupError, match="TOLKA_CACHE_DIR"):
        cached_bundle("owner/model", "cpu", "int8", print)
