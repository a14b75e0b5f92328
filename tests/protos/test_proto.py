from itertools import pairwise

from tolka.protos.generate import IMPORT_ROOT, PROTO, generate, with_formats


def test_the_committed_stubs_are_current(tmp_path):
    assert with_formats(proto := (IMPORT_ROOT / PROTO).read_text()) == proto
    generate(tmp_path)
    fresh = sorted((tmp_path / PROTO.parent).iterdir())
    assert len(fresh) == 6
    for stub in fresh:
        committed = IMPORT_ROOT / PROTO.parent / stub.name
        assert stub.read_text() == committed.read_text(), "Run `python -m tolka.protos.generate`."


def test_every_field_and_call_has_a_comment():
    lines = [line.strip() for line in (IMPORT_ROOT / PROTO).read_text().splitlines()]
    declared = [(before, line) for before, line in pairwise(lines) if line.endswith(";") and not line.startswith("//")]
    bare = [line for before, line in declared if not before.startswith("//")]
    assert bare == ["package tolka.v1;", 'option go_package = "tolka/v1;tolkav1";']
