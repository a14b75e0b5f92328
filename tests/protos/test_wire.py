import pytest

from tolka import Format, WarningKind
from tolka.calls import make_request
from tolka.protos import translator_pb2 as pb
from tolka.protos import wire


def test_a_warning_of_an_unknown_kind_is_passed_on():
    warnings = [pb.Warning(kind="source_kept"), pb.Warning(kind="from_a_newer_server", message="Look.")]
    (translation,) = wire.decode_translations(pb.TranslateResponse(translations=[pb.Translation(warnings=warnings)]))
    known, new = translation.warnings
    assert known.kind is WarningKind.SOURCE_KEPT
    assert (new.kind, new.kind.value, new.message) == ("from_a_newer_server", "from_a_newer_server", "Look.")
    assert wire.decode_piece(pb.Piece(warnings=warnings)).warnings == translation.warnings


@pytest.mark.parametrize(("name", "number"), [("text", 1), ("html", 2), ("markdown", 3), ("subtitles", 4)])
def test_formats_keep_their_released_numbers(name, number):
    message = wire.encode_request(make_request("Hello", "de", format=Format(name)))
    assert (message.format, wire.decode_request(message).format) == (number, name)
