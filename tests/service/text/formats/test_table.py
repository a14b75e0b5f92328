"""The table of formats, and the room in it for files that are bytes and for messages with keys and plural forms."""

import asyncio
import gzip
import sys
from types import SimpleNamespace

import pytest

from tests.service.text.fakes import FakeModel, run, shout
from tolka.service.pipeline.remedies import REMEDIES
from tolka.service.pipeline.tries import Tries
from tolka.service.text import formats
from tolka.service.text.chunks import literal
from tolka.service.text.formats import Format
from tolka.service.text.sampling import sample_words
from tolka.service.text.split.passages import SentenceSplitter
from tolka.service.text.units import Unit


def test_no_two_formats_share_an_extension_or_a_media_type():
    names = [name for each in Format for name in (*each.extensions, *each.media_types)]
    assert len(names) == len(set(names)) and all(each.extensions and each.media_types for each in Format)


@pytest.mark.parametrize("format", Format)
def test_a_file_is_unpacked_read_and_packed_again(format):
    content = "1\r\n00:01,000 --> 00:02,000\r\nGrüße for you\r\n".encode()
    text, pack = format.unpack(content, "a file")
    assert pack(run(text, FakeModel(), format).text) == content
    assert "Grüße for you" in sample_words(text, format)


def test_a_new_format_is_a_reader_and_a_row(monkeypatch):
    def read(text, splitter):
        key, _, message = text.partition("=")
        units = (Unit([literal(message)], str, key, plural) for plural in ("one", "few"))
        return [part for unit in units for part in (f"{unit.key}[{unit.plural}]=", *splitter.split(unit), ";")]

    def unpack(content, name):
        return gzip.decompress(content).decode(), lambda text: gzip.compress(text.encode())

    monkeypatch.setitem(sys.modules, f"{formats.__name__}.packed", SimpleNamespace(read=read))
    row = str.__new__(Format, "packed")
    row.__init__("packed", "Packed messages", "packed", ".gz", "application/gzip", unpack)
    (text, pack), model = row.unpack(gzip.compress(b"files=some files"), "a.gz"), FakeModel(shout)
    outcome = asyncio.run(Tries(model, REMEDIES).join(row.read(text, SentenceSplitter(model, "en", "ro", {}))))
    assert gzip.decompress(pack(outcome.text)) == b"files[one]=SOME FILES;files[few]=SOME FILES;"
    assert sample_words(text, row) == "some files some files"
