import json
import tracemalloc
from urllib.parse import quote_plus

import pytest
from pydantic import ValidationError

from tolka.service.api.http.bodies import TooManyValuesError, body_fields
from tolka.service.api.http.schemas import TranslateBody

FORM, MULTIPART = "application/x-www-form-urlencoded", 'multipart/form-data; boundary="x"'


def multipart(value, headers=b""):
    return b'--x\r\nContent-Disposition: form-data; name="q"\r\n%b\r\n%b\r\n--x--\r\n' % (headers, value)


@pytest.mark.parametrize("charset", ["punycode", "ISO-8859-1", "unknown"])
def test_a_body_is_utf8_whatever_it_claims(charset):
    claim = f"Content-Type: text/plain; charset={charset}\r\n".encode()
    assert body_fields(b"q=caf%C3%A9+100%+a=b", f"{FORM}; charset={charset}", 10) == {"q": "café 100% a=b"}
    assert body_fields(multipart("café\r\n\r\n".encode(), claim), MULTIPART, 10) == {"q": "café\r\n\r\n"}


@pytest.mark.parametrize(
    "body",
    [multipart(b"caf\xe9"), multipart(b"YQ==", b"Content-Transfer-Encoding: base64\r\n"), multipart(b"a")[:-9]],
    ids=["Latin-1", "base64", "cut short"],
)
def test_a_part_that_would_be_misread_is_refused(body):
    with pytest.raises(ValueError):
        body_fields(body, MULTIPART, 10)


def test_a_long_form_takes_a_few_times_its_size():
    text = "ab 出口" * 40_000
    body = f"q={quote_plus(text)}".encode()
    tracemalloc.start()
    fields = body_fields(body, FORM, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fields == {"q": text} and peak < 10 * len(body)


@pytest.mark.parametrize("item", [1, [], "", "\\", {"a": '"'}])
def test_values_are_counted_before_they_are_made(item):
    with pytest.raises(TooManyValuesError):
        body_fields(json.dumps({"q": [item] * 101}).encode(), "application/json", 100)


def test_punctuation_in_a_text_is_no_value():
    fields = {"q": ['[1, "2"], \\' * 1000] * 90}
    assert body_fields(json.dumps(fields, indent=4).encode(), "application/json", 100) == fields


def test_only_the_first_wrong_item_makes_an_error():
    fields = {"q": [1] * 1000, "source": "en", "target": "de", "glossary": {str(n): n for n in range(1000)}}
    with pytest.raises(ValidationError) as caught:
        TranslateBody.model_validate(fields)
    assert caught.value.error_count() == 3  # `q` as a text, `q` as a list, and the glossary
