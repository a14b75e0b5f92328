import json

import pytest

from tests.service.text.formats.office import documents
from tolka.cli.folder import building
from tolka.cli.jobs import Report

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."
LAYOUTS = {
    "index.HTML": f"<p>{{}}</p><script>// {HOUSE}</script>",
    "guide/start.md": f"# {{}}\n\n```\n{HOUSE}\n```\n",
    "guide/film.srt": "1\n00:00:01,000 --> 00:00:03,000\n{}\n",
    "locales/app.json": '{{"a": "{}"}}',
}


@pytest.fixture
def build(tolka, server, tmp_path):
    def run(files, *flags, output="out"):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tolka(
            "translate",
            "--server",
            server.grpc_address,
            "--from=en",
            "--to=de",
            "--file=site",
            "--output",
            output,
            *flags,
        )

    return run


def content_of(folder):
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def test_each_language_gets_the_folder_and_no_output_is_read(build, tmp_path):
    copied = {"logo.png": HOUSE, "robots.txt": HOUSE, "mkdocs.yml": f"site_name: {HOUSE}"}
    source = {name: layout.format(HOUSE) for name, layout in LAYOUTS.items()} | copied | {".git/notes.txt": HOUSE}
    for flags in (["--to=fr"], []):
        done = build({f"site/{name}": text for name, text in source.items()}, *flags, output="site/{language}")
        assert (done.returncode, done.stderr) == (0, "")
        assert content_of(tmp_path / "site/de") == {name: each.format(HAUS) for name, each in LAYOUTS.items()} | copied
    assert "maison" in content_of(tmp_path / "site/fr")["guide/start.md"]


def test_a_second_language_needs_a_place_of_its_own(build):
    done = build({"site/a.txt": HOUSE}, "--to=fr")
    assert done.returncode == 2 and "{language}" in done.stderr


def test_only_what_changed_is_translated_and_a_correction_is_never_overwritten(build, tmp_path):
    build(dict.fromkeys(["site/same.txt", "site/changed.txt", "site/corrected.txt"], HOUSE))
    first = (tmp_path / "out/same.txt").stat().st_ino
    assert build({"out/corrected.txt": "Mein Haus.", "site/changed.txt": f"{HOUSE} {HOUSE}"}).stderr == ""
    for _ in range(2):
        done = build({"site/corrected.txt": "The garden is large."}, "--strict")
        assert done.returncode == 9 and "corrected.txt has changed since" in done.stderr
    assert build({"out/corrected.txt": "Mein Garten."}).stderr == ""
    expected = {"same.txt": HAUS, "changed.txt": f"{HAUS} {HAUS}", "corrected.txt": "Mein Garten."}
    assert content_of(tmp_path / "out") == expected and (tmp_path / "out/same.txt").stat().st_ino == first


def test_a_file_that_was_there_before_is_kept(build, tmp_path):
    assert "was there already" in build({"site/a.txt": HOUSE, "out/a.txt": "Von Hand."}).stderr
    assert content_of(tmp_path / "out") == {"a.txt": "Von Hand."}


@pytest.mark.parametrize(
    ("record", "cause"), [("{", "is damaged"), (json.dumps({"format_version": 2}), "a newer Tolka")]
)
def test_a_record_that_cannot_be_read_stops_the_build(build, record, cause):
    done = build({"site/a.txt": HOUSE, "out/.tolka.json": record})
    assert done.returncode == 4 and cause in done.stderr


def test_each_bad_file_is_named_and_the_rest_is_done(build, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/gone.md").symlink_to("nowhere")
    (tmp_path / "site/loop").symlink_to(".")
    files = {"site/a.json": '{\n"a": }', "site/b.json": f'["{HOUSE}"]', "site/c.txt": b"\n\xff", "site/d.docx": b"PK"}
    done = build(files)
    assert done.returncode == 2 and content_of(tmp_path / "out") == {"b.json": f'["{HAUS}"]'}
    causes = (
        "gone.md is a broken link",
        "loop is a link",
        "a.json: The JSON is malformed at line 2",
        "c.txt is not UTF-8",
        "d.docx is damaged",
    )
    assert [cause in done.stderr for cause in causes] == [True] * len(done.stderr.splitlines())


@pytest.mark.parametrize(
    ("settings", "anchor"), [("mkdocs.yml", '<a id="the-house"></a>'), ("hugo.toml", " {#the-house}")]
)
def test_links_between_files_still_lead_to_their_headings(build, tmp_path, settings, anchor):
    build({settings: "", "site/a.md": "See [it](b.md#the-house).\n", "site/b.md": "# The house\n\n## The garden\n"})
    assert content_of(tmp_path / "out")["b.md"] == f"# Das Haus{anchor}\n\n## Der Garten\n"


def test_a_warning_has_its_file_and_line(build):
    done = build(
        {"site/a.txt": f"{HOUSE}\n\nNice charger, easy to carry, excellent cable, no complaints!!!\n{HOUSE}\n"}
    )
    assert done.stderr.startswith("tolka: warning: site/a.txt:3: ")


def test_a_document_goes_through_each_interface(build, tmp_path, server, client):
    import grpc

    from tolka.protos import translator_pb2, translator_pb2_grpc

    source, expected = (documents.docx(documents.run(each)) for each in (HOUSE, HAUS))
    build({"site/a.docx": source})
    with grpc.insecure_channel(server.grpc_address) as channel:
        request = translator_pb2.TranslateFileRequest(content=source, name="a.docx", target_language="de")
        answer = translator_pb2_grpc.TranslatorStub(channel).TranslateFile(request)
    by_python = (
        client.translate_file(tmp_path / "site/a.docx", "de"),
        client.translate_file(source, "de", name="a.docx"),
    )
    for content in ((tmp_path / "out/a.docx").read_bytes(), answer.content, *(each.content for each in by_python)):
        assert documents.parts_of(content) == documents.parts_of(expected)


def test_a_correction_that_is_saved_during_a_run_is_kept(tmp_path):
    (tmp_path / "site").mkdir()
    for text, correction in (("One.", None), ("Two.", "Von Hand.")):
        (tmp_path / "site/a.txt").write_text(text)
        with building(tmp_path / "site", {"de": tmp_path / "out"}, None, "utf-8", "", Report()) as (job,):
            if correction:
                (tmp_path / "out/a.txt").write_text(correction)
            job.deliver(HAUS)
    assert content_of(tmp_path / "out") == {"a.txt": "Von Hand."}


def test_a_new_link_to_a_corrected_page_is_reported(build):
    build({"site/a.md": "# The house\n"})
    done = build({"out/a.md": "# Mein Haus\n", "site/b.md": "[See](a.md#the-house)\n"})
    assert 'Add <a id="the-house"></a>' in done.stderr
