"""Google Cloud Translation v2."""

from typing import Literal

from aiohttp import web

from tolka.service.api.foreign import languages, refuse_unserved
from tolka.service.api.google import codes_for, model_in
from tolka.service.api.http.api import Api
from tolka.service.api.http.endpoints import Endpoint, HttpProtocol, json_response
from tolka.service.api.http.fields import listed
from tolka.service.api.http.schemas import Body, Query, Required
from tolka.service.errors import TolkaError, status_of
from tolka.service.messages import Request

_PATH = "/language/translate/v2"
_REASONS = {400: "invalid", 403: "forbidden", 404: "notFound", 429: "rateLimitExceeded"}


class _Texts(Body):
    q: Query


class _Translate(_Texts):
    target: Required
    source: str | None = None
    format: Literal["html", "text"] = "html"
    model: str = ""
    glossary_id: str | None = None


class _Api(Api):
    key_field = "key"

    async def translate(self, request: web.Request) -> web.Response:
        body, tenant = await self._read(request, _Translate)
        asked = Request(
            listed(body.q),
            body.target,
            body.source,
            model_in(body.model),
            format=body.format,
            glossary_id=body.glossary_id,
        )
        refuse_unserved(found := await (await self._gate.translator()).translate(asked, tenant=tenant))
        answers = [{"translatedText": each.text} for each in found]
        for answer, each in zip(answers, () if body.source else found, strict=False):
            answer["detectedSourceLanguage"] = codes_for(each.source_language)[0]
        return json_response({"data": {"translations": answers}})

    async def detect(self, request: web.Request) -> web.Response:
        body, _ = await self._read(request, _Texts)
        detections = [
            [{"language": codes_for(best.language)[0], "confidence": best.confidence, "isReliable": False}]
            for best, *_ in await (await self._gate.translator()).detect_each(listed(body.q))
        ]
        return json_response({"data": {"detections": detections}})

    async def languages(self, request: web.Request) -> web.Response:
        await self._read(request, Body)
        served = await languages(await self._gate.translator(), codes_for)
        return json_response({"data": {"languages": [{"language": each.code, "name": each.name} for each in served]}})


def _refuse(error: TolkaError) -> web.Response:
    status, message = status_of(error), str(error)
    detail = {"message": message, "domain": "global", "reason": _REASONS.get(status.http, "backendError")}
    failure = {"code": status.http, "message": message, "errors": [detail], "status": status.grpc}
    return json_response({"error": failure}, status.http)


PROTOCOL = HttpProtocol(
    _Api,
    (
        Endpoint(_PATH, "Translate texts", _Api.translate, methods="GET POST"),
        Endpoint(f"{_PATH}/detect", "Name each text's language", _Api.detect, methods="GET POST"),
        Endpoint(f"{_PATH}/languages", "List the languages", _Api.languages, methods="GET POST"),
    ),
    _refuse,
)
