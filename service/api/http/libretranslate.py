"""LibreTranslate's HTTP API, and `/explain`."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from aiohttp import web
from pydantic_core import to_json

from tolka.service.api.documents import Held
from tolka.service.api.foreign import refuse_unserved
from tolka.service.api.http import schemas
from tolka.service.api.http.api import Api
from tolka.service.api.http.endpoints import Endpoint, HttpProtocol, json_response
from tolka.service.api.http.fields import listed
from tolka.service.api.http.language_list import named, served_languages
from tolka.service.api.http.streaming import lines_response
from tolka.service.api.keys import key_in
from tolka.service.errors import status_of
from tolka.service.languages import PIVOT
from tolka.service.messages import MAX_BEAM_SIZE, Explanation, Request, Translation

if TYPE_CHECKING:
    from tolka.service.pipeline.translator import AsyncTranslator

# These clients never retry, and after one 429 Weblate stays away for half an hour.
_WAIT_FOR_ROOM_SECONDS = 2.0
_REPORT_SECONDS = 0.25
_ATTENTION_DECIMALS = 3


class _Api(Api):
    async def translate(self, request: web.Request) -> web.StreamResponse:
        body, tenant = await self._read(request, schemas.TranslateBody)
        alternatives = min(body.alternatives, MAX_BEAM_SIZE - 1)  # LibreTranslate has no limit by default
        asked = replace(
            _request(body),
            texts=listed(body.q),
            format=body.format,
            alternatives=alternatives,
            alignment=body.alignment,
        )
        if body.stream:
            return await lines_response(request, _pieces(await self._gate.translator(), asked, tenant))
        translations = await (await self._gate.translator()).translate(
            asked, wait_for_room_seconds=_WAIT_FOR_ROOM_SECONDS, tenant=tenant
        )
        refuse_unserved(translations, all)
        answer = partial(_translated, body, translations)
        return json_response(await asyncio.to_thread(answer) if body.alignment else answer())

    async def translate_file(self, request: web.Request) -> web.StreamResponse:
        body, tenant = await self._read(request, schemas.FileBody)
        if not body.stream:
            return json_response(
                _file_translated(request, await self._translate_upload(body.file, _request(body), tenant, None))
            )

        async def lines() -> AsyncGenerator[object]:
            done = deque([0.0], maxlen=1)
            held = await self._translate_upload(body.file, _request(body), tenant, _REPORT_SECONDS, done.append)
            try:
                while not held.translation.done():
                    yield {"progress": done[0]}
                    await self._gate.documents.result(held, _REPORT_SECONDS)
            except BaseException:
                self._gate.documents.drop(held)
                raise
            yield _file_translated(request, held)

        return await lines_response(request, lines())

    async def download_file(self, request: web.Request) -> web.Response:
        """These clients follow the address as it is, so its token stands in for the key."""
        key, token = request.query.get("api_key") or key_in(request.headers), request.query.get("token", "")
        if key or not token:
            tenant = self._gate.authenticate(key)
            held = self._gate.documents.find(request.match_info["id"], lambda held: held.tenant == tenant)
        else:
            held = self._gate.documents.find(request.match_info["id"], lambda held: held.has_secret(token))
        return await self._download(held)

    async def detect(self, request: web.Request) -> web.Response:
        body, _ = await self._read(request, schemas.DetectBody)
        detections = await (await self._gate.translator()).detect("\n".join(listed(body.q)))
        return json_response([_detected(each.language, each.confidence) for each in detections])

    async def explain(self, request: web.Request) -> web.Response:
        body, tenant = await self._read(request, schemas.ExplainBody)
        translator = await self._gate.translator()
        explanation = await translator.explain(
            body.q, body.target, _unless_auto(body.source), body.model or None, tenant
        )
        return json_response(await asyncio.to_thread(_explained, explanation, body.attention))

    async def languages(self, request: web.Request) -> web.Response:
        return json_response(await asyncio.to_thread(_languages, await self._gate.translator()))

    async def frontend_settings(self, request: web.Request) -> web.Response:
        languages = await asyncio.to_thread(_default_languages, await self._gate.translator())
        keyed = self._gate.keys.required
        return json_response(
            schemas.FrontendSettings(
                api_keys=keyed, key_required=keyed, char_limit=self._limits.max_request_bytes, language=languages
            )
        )


def _request(body: schemas.ChoicesBody) -> Request:
    named = body.model or None, body.beam_size or None
    return Request(
        [], body.target, _unless_auto(body.source), *named, glossary=body.glossary, glossary_id=body.glossary_id
    )


async def _pieces(translator: "AsyncTranslator", asked: Request, tenant: int | None) -> AsyncGenerator[object]:
    async with aclosing(translator.stream(asked, tenant=tenant)) as pieces:
        async for piece in pieces:
            line = {
                "index": piece.index,
                "translatedText": piece.text,
                "progress": piece.progress,
                "warnings": piece.warnings,
            }
            yield line if asked.source_language else line | {"detectedLanguage": {"language": piece.source_language}}


def _file_translated(request: web.Request, held: Held) -> schemas.FileTranslated:
    scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else request.scheme
    url = f"{scheme}://{request.host}/download_file/{held.id}?token={held.secret}"
    return schemas.FileTranslated(translated_file_url=url, warnings=list(held.translation.result().warnings) or None)


def _unless_auto(source: str) -> str | None:
    return None if source.lower() == "auto" else source


def _detected(language: str, confidence: float) -> schemas.DetectedLanguage:
    return schemas.DetectedLanguage(language=language, confidence=round(100 * confidence, 1))


def _translated(body: schemas.TranslateBody, translations: Sequence[Translation]) -> schemas.Translated:
    columns: dict[str, list[Any]] = {"translated_text": [each.text for each in translations]}
    if _unless_auto(body.source) is None:
        columns["detected_language"] = [
            _detected(each.source_language, each.detection_confidence or 0.0) for each in translations
        ]
    if body.alternatives:
        columns["alternatives"] = [[other.text for other in each.alternatives] for each in translations]
    if any(each.warnings for each in translations):
        columns["warnings"] = [list(each.warnings) for each in translations]
    if body.alignment:
        columns["alignment"] = [_links(each) for each in translations]
    lone = isinstance(body.q, str)
    return schemas.Translated.model_validate({name: each[0] if lone else each for name, each in columns.items()})


def _links(bearer: Translation | Explanation) -> list[schemas.Link]:
    return [schemas.Link.model_validate(link, from_attributes=True) for link in bearer.alignment]


def _explained(explanation: Explanation, with_attention: bool) -> bytes:
    answer = schemas.Explained(
        source=explanation.source,
        translation=explanation.translation,
        source_language=explanation.source_language,
        source_tokens=list(explanation.source_tokens),
        target_tokens=list(explanation.target_tokens),
        alignment=_links(explanation),
        alignment_heads=list(explanation.alignment_heads),
    ).model_dump(exclude_none=True)
    if with_attention:
        answer["attention"] = {
            "encoder": explanation.encoder_attention,
            "decoder": explanation.decoder_attention,
            "cross": explanation.cross_attention,
        }
    return json.dumps(answer, default=_unpack_weights, separators=(",", ":")).encode()


def _unpack_weights(weights: Any) -> Any:
    """A head at a time: as Python floats, all of a long sentence's weights would take hundreds of megabytes."""
    return list(weights) if weights.ndim > 2 else weights.astype(float).round(_ATTENTION_DECIMALS).tolist()


@cache
def _languages(translator: "AsyncTranslator") -> bytes:
    return to_json(served_languages(translator.pairs()))


def _default_languages(translator: "AsyncTranslator") -> schemas.DefaultLanguages:
    pairs = translator.pairs()
    source = str(PIVOT) if str(PIVOT) in pairs else next(iter(pairs))
    return schemas.DefaultLanguages(source=named(source), target=named(pairs[source][0]))


PROTOCOL = HttpProtocol(
    _Api,
    (
        Endpoint("/translate", "Translate texts", _Api.translate, schemas.Translated, schemas.TranslateBody),
        Endpoint("/translate_file", "Translate a file", _Api.translate_file, schemas.FileTranslated, schemas.FileBody),
        Endpoint("/download_file/{id}", "Fetch a translated file", _Api.download_file),
        Endpoint("/detect", "Name a text's language", _Api.detect, list[schemas.DetectedLanguage], schemas.DetectBody),
        Endpoint("/explain", "Show alignment and attention", _Api.explain, schemas.Explained, schemas.ExplainBody),
        Endpoint("/languages", "List every source and target language", _Api.languages, list[schemas.ServedLanguage]),
        Endpoint("/frontend/settings", "Set up a front end", _Api.frontend_settings, schemas.FrontendSettings),
    ),
    lambda error: json_response(schemas.Failure(error=str(error)), status_of(error).http),
)
