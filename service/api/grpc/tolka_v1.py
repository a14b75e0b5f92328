"""Our own protocol, `tolka.v1.Translator`."""

import asyncio
from contextlib import aclosing

import grpc

from tolka.protos import translator_pb2 as pb
from tolka.protos import wire
from tolka.service.api.grpc.server import Context, GrpcProtocol, Servicer
from tolka.service.api.settings import UNREAD_SECONDS
from tolka.service.errors import DeadlineError

_SERVICE = pb.DESCRIPTOR.services_by_name["Translator"]


class TranslatorService(Servicer):
    async def Translate(self, request: bytes, context: Context) -> pb.TranslateResponse:
        async with self._call("Translate", context) as (translator, tenant):
            translations = await translator.translate(
                wire.decode_request(self._read(pb.TranslateRequest, request)), context.time_remaining(), tenant=tenant
            )
            return wire.encode_translations(translations)

    # Writes rather than yields: gRPC does not close a cancelled generator, whose rows would run on.
    async def TranslateStream(self, request: bytes, context: Context) -> None:
        async with (
            self._call("TranslateStream", context) as (translator, tenant),
            aclosing(
                translator.stream(
                    wire.decode_request(self._read(pb.TranslateRequest, request)), context.time_remaining(), tenant
                )
            ) as pieces,
        ):
            async for piece in pieces:
                try:
                    async with asyncio.timeout(UNREAD_SECONDS):
                        await context.write(wire.encode_piece(piece))
                except TimeoutError:
                    raise DeadlineError(f"The stream went unread for {UNREAD_SECONDS} seconds.") from None
                except grpc.aio.InternalError:
                    raise asyncio.CancelledError from None  # the caller left during the write

    async def TranslateFile(self, request: bytes, context: Context) -> pb.TranslateFileResponse:
        async with self._call("TranslateFile", context) as (translator, tenant):
            message = self._read(pb.TranslateFileRequest, request)
            asked, seconds = wire.decode_file_request(message), context.time_remaining()
            return wire.encode_file(
                await translator.translate_file(message.content, message.name, asked, seconds, tenant)
            )

    async def Explain(self, message: bytes, context: Context) -> pb.ExplainResponse:
        async with self._call("Explain", context) as (translator, tenant):
            request = self._read(pb.ExplainRequest, message)
            explanation = await translator.explain(
                request.text, request.target_language, request.source_language or None, request.model or None, tenant
            )
            return await asyncio.to_thread(wire.encode_explanation, explanation)

    async def Detect(self, request: bytes, context: Context) -> pb.DetectResponse:
        async with self._call("Detect", context) as (translator, _):
            return wire.encode_detections(await translator.detect(self._read(pb.DetectRequest, request).text))

    async def ListModels(self, request: bytes, context: Context) -> pb.ListModelsResponse:
        async with self._call("ListModels", context, needs_key=False) as (translator, _):
            return wire.encode_catalogue(translator.models(), translator.pairs())


PROTOCOL = GrpcProtocol(_SERVICE.full_name, _SERVICE, TranslatorService)
