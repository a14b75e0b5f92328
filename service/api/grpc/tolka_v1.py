"""The gRPC server: the `tolka.v1.Translator` service, with health and reflection."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tolka.protos import translator_pb2 as pb
from tolka.protos import translator_pb2_grpc, wire
from tolka.service.api.gate import Gate, choose_request_id
from tolka.service.api.grpc.probes import HealthService
from tolka.service.api.keys import key_in
from tolka.service.api.settings import Settings
from tolka.service.errors import DeadlineError, TolkaError, status_of

if TYPE_CHECKING:
    from tolka.service.pipeline.translator import AsyncTranslator

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["Translator"].full_name

# Past this many calls that no handler has seen yet, gRPC cancels them. Admission should be what refuses a burst.
_MAX_PENDING_CALLS = 20_000
# An error's message travels as metadata, of which clients take 8 KiB.
_MAX_ERROR_CHARACTERS = 2000
# A stream that is not read holds memory and a share of the queue.
_UNREAD_SECONDS = 600


class TranslatorService(translator_pb2_grpc.TranslatorServicer):
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def Translate(self, request: pb.TranslateRequest, context: Context) -> pb.TranslateResponse:
        async with self._call("Translate", context) as translator:
            translations = await translator.translate(wire.decode_request(request), context.time_remaining())
            return wire.encode_translations(translations)

    # Writes rather than yields: gRPC does not close a cancelled generator, whose rows would run on.
    async def TranslateStream(self, request: pb.TranslateRequest, context: Context) -> None:  # type: ignore[override]
        async with (
            self._call("TranslateStream", context) as translator,
            aclosing(translator.stream(wire.decode_request(request), context.time_remaining())) as pieces,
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
        async with self._call("Explain", context) as translator:
            explanation = await translator.explain(
                request.text, request.target_language, request.source_language or None, request.model or None
            )
            return await asyncio.to_thread(wire.encode_explanation, explanation)

    async def Detect(self, request: pb.DetectRequest, context: Context) -> pb.DetectResponse:
        async with self._call("Detect", context) as translator:
            return wire.encode_detections(await translator.detect(request.text))

    async def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        async with self._call("ListModels", context, needs_key=False) as translator:
            return wire.encode_catalogue(translator.models(), translator.pairs())

    @asynccontextmanager
    async def _call(self, method: str, context: Context, *, needs_key: bool = True) -> AsyncIterator["AsyncTranslator"]:
        headers = {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}
        request_id = choose_request_id(headers.get(wire.REQUEST_ID_HEADER))
        context.set_trailing_metadata(((wire.REQUEST_ID_HEADER, request_id),))
        try:
            with self._gate.call(method, request_id):
                if needs_key:
                    self._gate.authenticate(key_in(headers))
                yield await self._gate.translator()
        except TolkaError as error:
            await context.abort(grpc.StatusCode[status_of(error).grpc], str(error)[:_MAX_ERROR_CHARACTERS])


def make_grpc_server(gate: Gate, settings: Settings) -> grpc.aio.Server:
    server = grpc.aio.server(
        options=[
            ("grpc.so_reuseport", 0),  # or a second server would share the port in silence
            ("grpc.max_receive_message_length", settings.max_message_bytes),
            ("grpc.server.max_pending_requests", _MAX_PENDING_CALLS),
            ("grpc.server.max_pending_requests_hard_limit", _MAX_PENDING_CALLS),
            ("grpc.max_connection_age_ms", int(min(settings.max_connection_age_seconds * 1000, 2**31 - 1))),
        ]
    )
    translator_pb2_grpc.add_TranslatorServicer_to_server(TranslatorService(gate), server)
    health_pb2_grpc.add_HealthServicer_to_server(HealthService(gate, SERVICE_NAME), server)
    health_name = health_pb2.DESCRIPTOR.services_by_name["Health"].full_name
    reflection.enable_server_reflection([SERVICE_NAME, health_name, reflection.SERVICE_NAME], server)
    return server
