"""Our own protocol, `tolka.v1.Translator`."""

import asyncio
from contextlib import aclosing

import grpc

from tolka.protos import translator_pb2 as pb
from tolka.protos import translator_pb2_grpc, wire
from tolka.service.api.gate import Gate
from tolka.service.api.grpc.server import Context, GrpcProtocol, call
from tolka.service.errors import DeadlineError

# A stream that is not read holds memory and a share of the queue.
_UNREAD_SECONDS = 600


class TranslatorService(translator_pb2_grpc.TranslatorServicer):
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def Translate(self, request: pb.TranslateRequest, context: Context) -> pb.TranslateResponse:
        async with call(self._gate, "Translate", context) as (translator, tenant):
            translations = await translator.translate(
                wire.decode_request(request), context.time_remaining(), tenant=tenant
            )
            return wire.encode_translations(translations)

    # Writes rather than yields: gRPC does not close a cancelled generator, whose rows would run on.
    async def TranslateStream(self, request: pb.TranslateRequest, context: Context) -> None:  # type: ignore[override]
        async with (
            call(self._gate, "TranslateStream", context) as (translator, tenant),
            aclosing(translator.stream(wire.decode_request(request), context.time_remaining(), tenant)) as pieces,
        ):
            async for piece in pieces:
                try:
                    async with asyncio.timeout(_UNREAD_SECONDS):
                        await context.write(wire.encode_piece(piece))
                except TimeoutError:
                    raise DeadlineError(f"The stream went unread for {_UNREAD_SECONDS} seconds.") from None
                except grpc.aio.InternalError:
                    raise asyncio.CancelledError from None  # the caller left during the write

    async def Explain(self, request: pb.ExplainRequest, context: Context) -> pb.ExplainResponse:
        async with call(self._gate, "Explain", context) as (translator, tenant):
            explanation = await translator.explain(
                request.text, request.target_language, request.source_language or None, request.model or None, tenant
            )
            return await asyncio.to_thread(wire.encode_explanation, explanation)

    async def Detect(self, request: pb.DetectRequest, context: Context) -> pb.DetectResponse:
        async with call(self._gate, "Detect", context) as (translator, _):
            return wire.encode_detections(await translator.detect(request.text))

    async def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        async with call(self._gate, "ListModels", context, needs_key=False) as (translator, _):
            return wire.encode_catalogue(translator.models(), translator.pairs())


PROTOCOL = GrpcProtocol(
    pb.DESCRIPTOR.services_by_name["Translator"].full_name,
    TranslatorService,
    translator_pb2_grpc.add_TranslatorServicer_to_server,
)
