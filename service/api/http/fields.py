"""Reads a request's fields from wherever LibreTranslate's clients put them: JSON, a form or the query string."""

import asyncio
from collections.abc import Iterable
from typing import TypeVar
from urllib.parse import parse_qsl

from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic import ValidationError
from pydantic_core import from_json

from tolka.service.api.http.schemas import Body
from tolka.service.errors import InvalidRequestError

AnyBody = TypeVar("AnyBody", bound=Body)

_MAX_FORM_FIELDS = 10_000
_BODY_SECONDS = 60


async def read_fields(request: web.Request) -> dict[str, object]:
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            fields = _form(request.rel_url.raw_query_string) | await _body_fields(request)
    except TimeoutError:
        raise InvalidRequestError(f"The body did not arrive within {_BODY_SECONDS} seconds. Send it again.") from None
    except (ValueError, LookupError, RuntimeError, AssertionError, HttpProcessingError, web.RequestPayloadError):
        # aiohttp's form parser raises all of these, and their messages quote the body.
        raise InvalidRequestError(
            f"The request cannot be read. Send a JSON object, or a form of up to {_MAX_FORM_FIELDS} fields, in UTF-8."
        ) from None
    # Clients send null or nothing for what they leave unset.
    return {name: value for name, value in fields.items() if value is not None and value != ""}


def validated(body: type[AnyBody], fields: dict[str, object]) -> AnyBody:
    try:
        return body.model_validate(fields)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        name = str(first["loc"][0])
        if first["type"] == "missing":
            raise InvalidRequestError(f"The field {name} is missing or empty.") from None
        # A union's message names only its first choice.
        expected = body.model_fields[name].description if name == "q" else f"{first['msg']}."
        raise InvalidRequestError(f"The field {name} is not valid. {expected}") from None


async def _body_fields(request: web.Request) -> dict[str, object]:
    if request.content_type == "multipart/form-data":
        return _unlisted((await request.post()).items())
    body = await request.read()
    # `curl -d '{...}'` calls its JSON a form.
    if request.content_type == "application/x-www-form-urlencoded" and not body.startswith(b"{"):
        return _form(body.rstrip().decode(encoding := request.charset or "utf-8"), encoding)
    fields = from_json(body.decode("utf-8-sig")) if body else {}
    if not isinstance(fields, dict):
        raise ValueError("not an object")
    return fields


def _form(encoded: str, encoding: str = "utf-8") -> dict[str, object]:
    """aiohttp's own parser would put U+FFFD in place of what it cannot decode."""
    return _unlisted(parse_qsl(encoded, True, encoding=encoding, errors="strict", max_num_fields=_MAX_FORM_FIELDS))


def _unlisted(pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
    """A form's fields. One that is repeated becomes a list."""
    fields: dict[str, list[object]] = {}
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
