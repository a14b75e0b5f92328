"""The table of formats, and the choice of a row for a file."""

import pytest

from tests.service.text.fakes import FakeModel, run
from tolka import InvalidRequestError
from tolka.service.text.formats import Format, Layout
from tolka.service.text.sampling import sample_words


def test_no_two_formats_share_an_extension_or_a_media_type():
    names = [name for each in Format for name in (*each.extensions, *each.media_types)]
    assert len(names) == len(set(names)) and all(each.extensions and each.media_types for each in Format)


@pytest.mark.parametrize("format", [each for each in Format if each.layout is Layout.PROSE])
def test_a_file_is_unpacked_read_and_packed_again(format):
    content = "1\r\n00:01,000 --> 00:02,000\r\nGrüße for you\r\n".encode()
    text, pack = format.unpack(content, "a file")
    assert pack(run(text, FakeModel(), format).text) == content
    assert "Grüße for you" in sample_words(text, format)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.ini", r"unknown extension.*\.po .*`text`"), ("a.DOC", "Save it as DOCX"), ("a.pdf", "a .pdf file")],
)
def test_a_file_of_no_known_format_is_refused_by_its_name(name, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        Format.of_file(name)


@pytest.mark.parametrize(("saved", "named"), [("cp1252", "cp1252"), ("utf-16", "utf-8"), ("utf-8-sig", "cp1252")])
def test_a_page_in_another_encoding_is_declared_as_utf_8(saved, named):
    page = '<meta http-equiv="Content-Type" content="text/html; charset={}"><p>Grüße</p>'.format
    assert Format.HTML.unpack(page("windows-1252").encode(saved), "it", named)[0] == page("UTF-8")
