"""The OpenAPI description of the HTTP port, made from the same classes that check and shape its bodies."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from tolka.service.api.http import schemas
from tolka.service.api.http.endpoints import Endpoint

_FAILURES = {
    "400": "A field is missing or out of range, a language is not served, or the request is past a limit.",
    "403": "The API key or the client certificate is missing or wrong, or the host or origin is foreign.",
    "404": "There is no such model.",
    "429": "The queue stayed full. Nothing was done, so the request can be sent again.",
    "500": "The server failed.",
    "503": "The server is not ready.",
}
_BODY_TYPES = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
_MODE: JsonSchemaMode = "validation"


def describe_api(version: str, endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    kinds = {schemas.Failure, *(kind for each in endpoints for kind in (each.answer, each.body) if kind)}
    references, definitions = TypeAdapter.json_schemas(
        [(kind, _MODE, TypeAdapter(kind)) for kind in kinds], ref_template="#/components/schemas/{model}"
    )

    def response(description: str, kind: Any) -> dict[str, Any]:
        return {"description": description, "content": {"application/json": {"schema": references[kind, _MODE]}}}

    def path_item(operation: Endpoint) -> dict[str, Any]:
        failure = schemas.Health if operation.answer is schemas.Health else schemas.Failure
        statuses = _FAILURES if operation.body else ["503"]
        responses = {status: response(_FAILURES[status], failure) for status in statuses}
        item = {"summary": operation.summary, "responses": {"200": response("Done.", operation.answer), **responses}}
        if operation.body is None:
            return {"get": item}
        body = {
            "description": "The fields may also be given in the query string.",
            "content": {media: {"schema": references[operation.body, _MODE]} for media in _BODY_TYPES},
        }
        return {"post": item | {"requestBody": body, "security": [{}, {"bearer": []}]}}

    return {
        "openapi": "3.1.0",
        "info": {"title": "Tolka", "version": version, "description": "Compatible with LibreTranslate."},
        "paths": {each.path: path_item(each) for each in endpoints},
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }
