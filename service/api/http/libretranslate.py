"""LibreTranslate's HTTP API, and `/explain`."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

from aiohttp import web
from pydantic_core import to_json

from tolka.service.api.gate import Gate
from tolka.service.api.http import schemas
from tolka.service.api.http.bodies import TooManyValuesError
from tolka.service.api.http.endpoints import Endpoint, HttpProtocol, json_response
from tolka.service.api.http.fields import AnyBody, read_fields, validated
from tolka.service.api.http.language_list import named, served_languages
from tolka.service.api.keys import key_in
from tolka.service.errors import InvalidRequestError, status_of
from tolka.service.languages import PIVOT
from tolka.service.messages import MAX_BEAM_SIZE, Explanation, Request, Translation, WarningKind
from tolka.service.options import Limits

if TYPE_CHECKING:
    from tolka.service.pipeline.translator import AsyncTranslator

# These clients never retry, and after one 429 Weblate stays away for half an hour.
_WAIT_FOR_ROOM_SECONDS = 2.0
_ATTENTION_DECIMALS = 3


class _Api:
    def __init__(self, gate: Gate, limits: Limits) -> None:
        self._gate = gate
        self._limits = limits

    async def translate(self, request: web.Request) -> web.Response:
        body, tenant = await self._read(request, schemas.TranslateBody)
        translator = await self._gate.translator()
        texts = [body.q] if isinstance(body.q, str) else body.q
        translations = await translator.translate(
            Request(
                texts=texts,
                target_language=body.target,
                source_language=_unless_auto(body.source),
                model=body.model or None,
                beam_size=body.beam_size or None,
                format=body.format,
                glossary=body.glossary,
                alternatives=min(body.alternatives, MAX_BEAM_SIZE - 1),  # LibreTranslate has no limit by default
            ),
            wait_for_room_seconds=_WAIT_FOR_ROOM_SECONDS,
            tenant=tenant,
        )
        _refuse_if_all_unserved(translations)
        return json_response(_translated(body, translations))

    async def detect(self, request: web.Request) -> web.Response:
        body, _ = await self._read(request, schemas.DetectBody)
        detections = await (await self._gate.translator()).detect(body.q)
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

    async def _read(self, request: web.Request, body: type[AnyBody]) -> tuple[AnyBody, int | None]:
        """With the caller's tenant."""
        try:
            fields = await read_fields(request, self._limits.max_values)
        except TooManyValuesError:
            raise self._gate.refuse_too_many_values(self._limits) from None
        except web.HTTPRequestEntityTooLarge:
            self._gate.metrics.refusals.labels("too_many_bytes").inc()
            raise InvalidRequestError(
                f"The request is too large: the limit is {self._limits.max_request_bytes} bytes of text. "
                "Send it in parts."
            ) from None
        key = str(fields.pop("api_key", ""))
        tenant = self._gate.authenticate(key or key_in(request.headers))
        return validated(body, fields), tenant


def _unless_auto(source: str) -> str | None:
    return None if source.lower() == "auto" else source


def _refuse_if_all_unserved(translations: Sequence[Translation]) -> None:
    """These clients read no warnings, and would show the untouched text as a translation."""
    reasons = [
        next((each.message for each in translation.warnings if each.kind is WarningKind.UNSERVED_LANGUAGE), None)
        for translation in translations
        if translation.detection_confidence  # it has words
    ]
    if reasons and all(reasons):
        raise InvalidRequestError(f"{reasons[0]} If that is wrong, name its language in `source`.")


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
    lone = isinstance(body.q, str)
    return schemas.Translated.model_validate({name: each[0] if lone else each for name, each in columns.items()})


def _explained(explanation: Explanation, with_attention: bool) -> bytes:
    answer = schemas.Explained(
        source=explanation.source,
        translation=explanation.translation,
        source_language=explanation.source_language,
        source_tokens=list(explanation.source_tokens),
        target_tokens=list(explanation.target_tokens),
        alignment=[schemas.Link(**asdict(link)) for link in explanation.alignment],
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
        Endpoint("/detect", "Name a text's language", _Api.detect, list[schemas.DetectedLanguage], schemas.DetectBody),
        Endpoint("/explain", "Show alignment and attention", _Api.explain, schemas.Explained, schemas.ExplainBody),
        Endpoint("/languages", "List every source and target language", _Api.languages, list[schemas.ServedLanguage]),
        Endpoint("/frontend/settings", "Set up a front end", _Api.frontend_settings, schemas.FrontendSettings),
    ),
    lambda error: json_response(schemas.Failure(error=str(error)), status_of(error).http),
)
