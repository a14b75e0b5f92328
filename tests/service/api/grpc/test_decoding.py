import pytest

from tolka.protos.translator_pb2 import TranslateRequest
from tolka.service.api.grpc.decoding import read_request
from tolka.service.errors import InvalidRequestError


def test_fields_are_counted_before_they_are_decoded():
    texts = ["\n\0" * 200] * 7  # which look like fields themselves
    message = TranslateRequest(texts=texts, target_language="de", beam_size=300, glossary={"a": "b"})
    assert read_request(type(message), message.SerializeToString(), 10).texts == texts
    assert read_request(type(message), message.SerializeToString(), 9) is None


@pytest.mark.parametrize("message", [b"\xff" * 5, b"\xff" * 100, b"\n\x02\xc3("])
def test_a_broken_message_is_the_callers_fault(message):
    with pytest.raises(InvalidRequestError, match="not a valid TranslateRequest"):
        read_request(TranslateRequest, message, 10)
