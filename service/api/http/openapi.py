"""The OpenAPI description of the HTTP port, made from the same classes that check and shape its bodies."""

from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from tolka.service.api.http import schemas


class _Operation(NamedTuple):
    summary: str
    answer: Any
    body: type[schemas.Body] | None = None


_OPERATIONS = {
    "/translate": _Operation("Translate a text or a list of texts", schemas.Translated, schemas.TranslateBody),
    "/detect": _Operation("Name a text's likeliest languages", list[schemas.DetectedLanguage], schemas.DetectBody),
    "/explain": _Operation("Show a sentence's word alignment and attention", schemas.Explained, schemas.ExplainBody),
    "/languages": _Operation("List every source and target language", list[schemas.ServedLanguage]),
    "/frontend/settings": _Operation("Tell a front end how to behave", schemas.FrontendSettings),
    "/health": _Operation("Ask whether the server is ready for requests", schemas.Health),
    "/health/live": _Operation("Ask whether the server's workers are alive", schemas.Health),
}
_FAILURES = {
    "400": "A field is missing or out of range, a language is not served, or the request is past a limit.",
    "403": "The API key or the client certificate is missing or wrong.",
    "404": "There is no such model.",
    "429": "The queue stayed full. Nothing was done, so the request can be sent again.",
    "500": "The server failed.",
    "503": "The server is not ready.",
}
_BODY_TYPES = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
_MODE: JsonSchemaMode = "validation"


def describe_api(version: str) -> dict[str, Any]:
    kinds = {schemas.Failure, *(kind for each in _OPERATIONS.values() for kind in (each.answer, each.body) if kind)}
    references, definitions = TypeAdapter.json_schemas(
        [(kind, _MODE, TypeAdapter(kind)) for kind in kinds], ref_template="#/components/schemas/{model}"
    )

    def response(description: str, kind: Any) -> dict[str, Any]:
        return {"description": description, "content": {"application/json": {"schema": references[kind, _MODE]}}}

    def path_item(operation: _Operation) -> dict[str, Any]:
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
        "paths": {path: path_item(operation) for path, operation in _OPERATIONS.items()},
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }
