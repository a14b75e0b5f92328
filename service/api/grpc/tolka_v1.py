"""Our own protocol, `tolka.v1.Translator`."""

import asyncio
from contextlib import aclosing

import grpc

from tolka.protos import translator_pb2 as pb
from tolka.protos import wire
from tolka.service.api.gate import Gate
from tolka.service.api.grpc.decoding import Asked, read_request
from tolka.service.api.grpc.server import Context, GrpcProtocol, call
from tolka.service.errors import DeadlineError
from tolka.service.options import Limits

# A stream that is not read holds memory and a share of the queue.
_UNREAD_SECONDS = 600
_SERVICE = pb.DESCRIPTOR.services_by_name["Translator"]


class TranslatorService:
    def __init__(self, gate: Gate, limits: Limits) -> None:
        self._gate, self._limits = gate, limits

    async def Translate(self, request: bytes, context: Context) -> pb.TranslateResponse:
        async with call(self._gate, "Translate", context) as (translator, tenant):
            translations = await translator.translate(
                wire.decode_request(self._read(pb.TranslateRequest, request)), context.time_remaining(), tenant=tenant
            )
            return wire.encode_translations(translations)

    # Writes rather than yields: gRPC does not close a cancelled generator, whose rows would run on.
    async def TranslateStream(self, request: bytes, context: Context) -> None:
        async with (
            call(self._gate, "TranslateStream", context) as (translator, tenant),
            aclosing(
                translator.stream(
                    wire.decode_request(self._read(pb.TranslateRequest, request)), context.time_remaining(), tenant
                )
            ) as pieces,
        ):
            async for piece in pieces:
                try:
                    async with asyncio.timeout(_UNREAD_SECONDS):
                        await context.write(wire.encode_piece(piece))
                except TimeoutError:
                    raise DeadlineError(f"The stream went unread for {_UNREAD_SECONDS} seconds.") from None
                except grpc.aio.InternalError:
                    raise asyncio.CancelledError from None  # the caller left during the write

    async def TranslateFile(self, request: bytes, context: Context) -> pb.TranslateFileResponse:
        async with call(self._gate, "TranslateFile", context) as (translator, tenant):
            message = self._read(pb.TranslateFileRequest, request)
            asked, seconds = wire.decode_file_request(message), context.time_remaining()
            return wire.encode_file(
                await translator.translate_file(message.content, message.name, asked, seconds, tenant)
            )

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

    def _read(self, kind: type[Asked], message: bytes) -> Asked:
        if (request := read_request(kind, message, self._limits.max_values)) is None:
            raise self._gate.refuse_too_many_values(self._limits)
        return request


def _add_to_server(service: TranslatorService, server: grpc.aio.Server) -> None:
    """As the generated code does, except that a request with repeated fields comes undecoded."""
    handlers = {}
    for method in _SERVICE.methods:
        asked, answer = getattr(pb, method.input_type.name), getattr(pb, method.output_type.name)
        decode = None if asked in (pb.TranslateRequest, pb.TranslateFileRequest) else asked.FromString
        handler = (
            grpc.unary_stream_rpc_method_handler if method.server_streaming else grpc.unary_unary_rpc_method_handler
        )
        handlers[method.name] = handler(getattr(service, method.name), decode, answer.SerializeToString)
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)])


PROTOCOL = GrpcProtocol(_SERVICE.full_name, TranslatorService, _add_to_server)
