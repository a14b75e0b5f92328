"""Decodes a request only after its key is checked and its fields are counted."""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from tolka.service.errors import InvalidRequestError

Asked = TypeVar("Asked", bound=Message)

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_LONGEST_VARINT = 10


def read_request(kind: type[Asked], message: bytes, max_values: int) -> Asked | None:
    """None if it has more fields than that: an empty text takes two bytes here, and fifty once decoded."""
    try:
        if len(message) > 2 * max_values and _has_more_fields(message, max_values):
            return None
        return kind.FromString(message)
    except DecodeError:
        raise InvalidRequestError(f"The message is not a valid {kind.__name__}. Check the client's stubs.") from None


def _has_more_fields(message: bytes, most: int) -> bool:
    at = 0
    for _ in range(most):
        if at >= len(message):
            return False
        tag, at = _varint(message, at)
        if (wire_type := tag & 7) in (_VARINT, _LENGTH_DELIMITED):
            number, at = _varint(message, at)
            at += number if wire_type == _LENGTH_DELIMITED else 0
        else:
            at += _FIXED_BYTES.get(wire_type, 0)
    return at < len(message)


def _varint(message: bytes, start: int) -> tuple[int, int]:
    """Its value and its end."""
    value = 0
    for index, byte in enumerate(message[start : start + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise DecodeError
