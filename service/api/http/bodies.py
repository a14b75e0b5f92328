"""From a body's bytes to its fields, in time and memory that are a small multiple of its size.

Every body is UTF-8, whatever charset it names: some of Python's codecs take quadratic time. Faults are `ValueError`s.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from aiohttp.helpers import parse_mimetype
from pydantic_core import from_json

MAX_FORM_FIELDS = 10_000

_WHOLE_ESCAPES = re.compile(rb"(?s).{1,65536}[^%]*")
_PART_NAME = re.compile(rb'(?im)^content-disposition:[^\r\n]*?;[ \t]*name="?([^";\r\n]*)')
_FILE_NAME = re.compile(rb'(?im)^content-disposition:[^\r\n]*?;[ \t]*filename=(?:"([^"\r\n]*)|([^;\r\n]*))')
_ENCODED_PART = re.compile(rb"(?im)^content-transfer-encoding:[ \t]*(?:base64|quoted-printable)")
_MAX_PART_HEAD_BYTES = 4096


class Upload(NamedTuple):
    """A form's field `file`."""

    name: str
    content: bytes


class TooManyValuesError(Exception):
    """The body was left undecoded."""


def body_fields(body: bytes, content_type: str, max_values: int) -> dict[str, object]:
    media = parse_mimetype(content_type)
    if (media.type, media.subtype) == ("multipart", "form-data"):
        return _unlisted(_parts(body, media.parameters.get("boundary", "")))
    # `curl -d '{...}'` calls its JSON a form.
    if media.subtype == "x-www-form-urlencoded" and not body.startswith(b"{"):
        return form_fields(body.rstrip())
    if len(body) > max_values and _has_more_values(body, max_values):
        raise TooManyValuesError
    fields = from_json(body.removeprefix(b"\xef\xbb\xbf")) if body else {}
    if not isinstance(fields, dict):
        raise ValueError("not an object")
    return fields


def form_fields(encoded: bytes) -> dict[str, object]:
    pairs = (field.partition(b"=") for field in _split(encoded, b"&") if field)
    return _unlisted((_unquoted(name), _unquoted(value)) for name, _, value in pairs)


def _unquoted(encoded: bytes) -> bytes:
    """A stretch at a time, since the library makes two objects for each escape."""
    return b"".join(unquote_to_bytes(each[0]) for each in _WHOLE_ESCAPES.finditer(encoded.replace(b"+", b" ")))


def _parts(body: bytes, boundary: str) -> Iterator[tuple[bytes, bytes | Upload]]:
    """aiohttp's reader obeys each part's charset, and goes through the body line by line on the event loop."""
    _, *parts, last = _split(b"\r\n" + body, b"\r\n--" + boundary.encode())
    if not boundary or not last.startswith(b"--"):
        raise ValueError("not closed")
    for part in parts:
        head, _, value = part.partition(b"\r\n\r\n")
        if len(head) > _MAX_PART_HEAD_BYTES or _ENCODED_PART.search(head) or not (name := _PART_NAME.search(head)):
            raise ValueError("not a field")
        file = _FILE_NAME.search(head)
        file_name = (file[1] or file[2] or b"").decode(errors="replace") if file else ""
        yield name[1], Upload(file_name, value) if name[1] == b"file" else value


def _split(body: bytes, separator: bytes) -> list[bytes]:
    if body.count(separator) > MAX_FORM_FIELDS:
        raise ValueError("too many fields")
    return body.split(separator)


def _unlisted(pairs: Iterable[tuple[bytes, bytes | Upload]]) -> dict[str, object]:
    """A form's fields. One that is repeated becomes a list."""
    fields: dict[str, list[object]] = {}
    for name, value in pairs:
        fields.setdefault(name.decode(), []).append(value if isinstance(value, Upload) else value.decode())
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def _has_more_values(json: bytes, most: int) -> bool:
    """Told without making them, since `[],` takes twenty times its size. Each has a character outside the strings."""
    json = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    if json.count(b'"') > 2 * most:
        return True
    return len(b"".join(json.split(b'"')[::2]).translate(None, b" \t\r\n")) > most
