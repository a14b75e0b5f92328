"""Reads a request's fields from wherever clients put them: JSON, a form or the query string."""

import asyncio
from functools import partial
from typing import TypeVar

from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic import ValidationError

from tolka.service.api.http.bodies import MAX_FORM_FIELDS, body_fields, form_fields
from tolka.service.api.http.schemas import Body
from tolka.service.errors import InvalidRequestError

AnyBody = TypeVar("AnyBody", bound=Body)

_UNIONS = ("q", "text", "file")
_BODY_SECONDS = 60
_LARGEST_READ_ON_LOOP = 32 * 1024  # bytes


async def read_fields(request: web.Request, max_values: int) -> dict[str, object]:
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            body = await request.read()
        read = partial(body_fields, body, request.headers.get("Content-Type", ""), max_values)
        fields = form_fields(request.rel_url.raw_query_string.encode())
        fields |= read() if len(body) <= _LARGEST_READ_ON_LOOP else await asyncio.to_thread(read)
    except TimeoutError:
        raise InvalidRequestError(f"The body did not arrive within {_BODY_SECONDS} seconds. Send it again.") from None
    except (ValueError, HttpProcessingError, web.RequestPayloadError):  # their messages quote the body
        raise InvalidRequestError(
            f"The request cannot be read. Send a JSON object, or a form of up to {MAX_FORM_FIELDS} fields, in UTF-8."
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
        expected = body.model_fields[name].description if name in _UNIONS else f"{first['msg']}."
        raise InvalidRequestError(f"The field {name} is not valid. {expected}") from None


def listed(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts
