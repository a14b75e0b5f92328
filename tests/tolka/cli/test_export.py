import pytest

from tests.toy import sentence_pairs, toy_checkpoint
from tolka.service.manifest import read_manifest


@pytest.mark.slow
def test_export_makes_a_bundle_that_translates_and_is_not_exported_again(tolka, tmp_path):
    toy_checkpoint("tolka", tmp_path / "toy")
    done = tolka("export", "toy", "bundle", "--precision=float32")
    assert (done.returncode, done.stdout, "Licence" in done.stderr) == (0, "", True)
    assert read_manifest(tmp_path / "bundle").precision == "float32"

    ((german, english),) = sentence_pairs("de", "en", 1)
    assert tolka("translate", "--from=de", "--to=en", "--model=bundle", german).stdout == f"{english}\n"
    assert "already a bundle" in tolka("export", "bundle", "other").stderr
