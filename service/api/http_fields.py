"""Reads a request's fields from wherever LibreTranslate's clients put them: JSON, a form or the query string."""

from typing import TypeVar

from aiohttp import web
from aiohttp.http import HttpProcessingError
from multidict import MultiMapping
from pydantic import ValidationError
from pydantic_core import from_json

from tolka.service.api.http_schemas import Body
from tolka.service.errors import InvalidRequestError

AnyBody = TypeVar("AnyBody", bound=Body)


async def read_fields(request: web.Request, max_request_bytes: int) -> dict[str, object]:
    try:
        fields = _unlisted(request.query) | await _body_fields(request)
    except web.HTTPRequestEntityTooLarge:
        raise InvalidRequestError(
            f"The request is too large: the limit is {max_request_bytes} bytes of text. Send it in parts."
        ) from None
    except (ValueError, LookupError, RuntimeError, AssertionError, HttpProcessingError, web.RequestPayloadError):
        # aiohttp's form parser raises all of these, and their messages quote the body.
        raise InvalidRequestError("The body cannot be read. Send a JSON object or a form, in UTF-8.") from None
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
        return _unlisted(await request.post())
    body = await request.read()
    # `curl -d '{...}'` calls its JSON a form.
    if request.content_type == "application/x-www-form-urlencoded" and not body.startswith(b"{"):
        return _unlisted(await request.post())
    fields = from_json(body.decode("utf-8-sig")) if body else {}
    if not isinstance(fields, dict):
        raise ValueError("not an object")
    return fields


def _unlisted(form: MultiMapping[object]) -> dict[str, object]:
    """A form's fields. One that is repeated becomes a list."""
    return {name: values[0] if len(values := form.getall(name)) == 1 else values for name in set(form)}
