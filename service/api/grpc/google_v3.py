"""Google Cloud Translation v3."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from tolka.protos import google_v3_pb2 as pb
from tolka.service.api.foreign import languages, not_offered, refuse_unserved
from tolka.service.api.google import codes_for, model_in
from tolka.service.api.grpc.server import Context, GrpcProtocol, Servicer
from tolka.service.errors import InvalidRequestError
from tolka.service.messages import Request
from tolka.service.text.formats import Format

T = TypeVar("T")


class TranslationService(Servicer):
    async def TranslateText(self, message: bytes, context: Context) -> pb.TranslateTextResponse:
        async with self._call("TranslateText", context) as (translator, tenant):
            asked = self._read(pb.TranslateTextRequest, message)
            if asked.transliteration_config.enable_transliteration:
                raise not_offered("transliteration")

            async def translate(request: Request) -> list[pb.Translation]:
                request = replace(request, texts=list(asked.contents), format=_format(asked.mime_type or "text/html"))
                refuse_unserved(found := await translator.translate(request, context.time_remaining(), 0, tenant))
                return [
                    pb.Translation(
                        translated_text=each.text, detected_language_code=_detected(request, each.source_language)
                    )
                    for each in found
                ]

            plain, with_terms = await _both_ways(asked, translate)
            return pb.TranslateTextResponse(translations=plain, glossary_translations=with_terms)

    async def TranslateDocument(self, message: bytes, context: Context) -> pb.TranslateDocumentResponse:
        async with self._call("TranslateDocument", context) as (translator, tenant):
            asked = self._read(pb.TranslateDocumentRequest, message)
            given, wanted = asked.document_input_config, asked.document_output_config
            if given.gcs_source or wanted.gcs_destination:
                raise not_offered("Cloud Storage")
            if wanted.mime_type not in ("", given.mime_type):
                raise not_offered("another mime_type for the output")
            name = f"document{_format(given.mime_type).extensions[0]}"

            async def translate(request: Request) -> pb.DocumentTranslation:
                found = await translator.translate_file(given.content, name, request, context.time_remaining(), tenant)
                refuse_unserved([found])
                return pb.DocumentTranslation(
                    byte_stream_outputs=[found.content],
                    mime_type=given.mime_type,
                    detected_language_code=_detected(request, found.source_language),
                )

            plain, with_terms = await _both_ways(asked, translate)
            return pb.TranslateDocumentResponse(document_translation=plain, glossary_document_translation=with_terms)

    async def DetectLanguage(self, message: bytes, context: Context) -> pb.DetectLanguageResponse:
        async with self._call("DetectLanguage", context) as (translator, _):
            asked = self._read(pb.DetectLanguageRequest, message)
            ((best, *_others),) = await translator.detect_each([asked.content], _format(asked.mime_type or "text/html"))
            found = pb.DetectedLanguage(language_code=codes_for(best.language)[0], confidence=best.confidence)
            return pb.DetectLanguageResponse(languages=[found])

    async def GetSupportedLanguages(self, message: bytes, context: Context) -> pb.SupportedLanguages:
        async with self._call("GetSupportedLanguages", context) as (translator, _):
            return pb.SupportedLanguages(
                languages=[
                    pb.SupportedLanguage(
                        language_code=code, display_name=name, support_source=read, support_target=written
                    )
                    for code, name, read, written in await languages(translator, codes_for)
                ]
            )


async def _both_ways(
    asked: pb.TranslateTextRequest | pb.TranslateDocumentRequest, translate: Callable[[Request], Awaitable[T]]
) -> tuple[T, T | None]:
    """Without its glossary, and with it. Sentences that hold no term come from the cache the second time."""
    request = Request([], asked.target_language_code, asked.source_language_code or None, model_in(asked.model))
    glossary = asked.glossary_config.glossary.rpartition("/")[2]
    with_terms = await translate(replace(request, glossary_id=glossary)) if glossary else None
    return await translate(request), with_terms


def _format(mime_type: str) -> Format:
    bare = mime_type.partition(";")[0].strip().lower()
    if not (found := next((each for each in Format if bare in each.media_types), None)):
        known = ", ".join(each.media_types[0] for each in Format)
        raise InvalidRequestError(f"Tolka does not read the mime_type {bare[:80]!r}. Give one of {known}.")
    return found


def _detected(request: Request, source: str) -> str:
    return "" if request.source_language else codes_for(source)[0]


PROTOCOL = GrpcProtocol(
    "google.cloud.translation.v3.TranslationService",
    pb.DESCRIPTOR.services_by_name["TranslationService"],
    TranslationService,
)
