"""The gRPC port: health, reflection, and what is done around every protocol's calls."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from operator import methodcaller
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tolka.protos.wire import REQUEST_ID_HEADER
from tolka.service.api.gate import Gate, choose_request_id
from tolka.service.api.grpc.decoding import Asked, read_request
from tolka.service.api.grpc.probes import HealthService
from tolka.service.api.keys import key_in
from tolka.service.api.settings import Settings
from tolka.service.errors import TolkaError, status_of
from tolka.service.options import Limits

if TYPE_CHECKING:
    from tolka.service.pipeline.translator import AsyncTranslator

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

# Past this many calls that no handler has seen yet, gRPC cancels them. Admission should be what refuses a burst.
_MAX_PENDING_CALLS = 20_000
# An error's message travels as metadata, of which clients take 8 KiB.
_MAX_ERROR_CHARACTERS = 2000


class Servicer:
    """Has a method for each call, which is given the request undecoded, so that its key is checked first."""

    def __init__(self, gate: Gate, limits: Limits) -> None:
        self._gate, self._limits = gate, limits

    @asynccontextmanager
    async def _call(
        self, method: str, context: Context, *, needs_key: bool = True
    ) -> AsyncIterator[tuple["AsyncTranslator", int | None]]:
        """Yields the translator and the caller's tenant."""
        headers = {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}
        request_id = choose_request_id(headers.get(REQUEST_ID_HEADER))
        context.set_trailing_metadata(((REQUEST_ID_HEADER, request_id),))
        try:
            with self._gate.call(method, request_id):
                tenant = self._gate.authenticate(key_in(headers)) if needs_key else None
                yield await self._gate.translator(), tenant
        except TolkaError as error:
            await context.abort(grpc.StatusCode[status_of(error).grpc], str(error)[:_MAX_ERROR_CHARACTERS])

    def _read(self, kind: type[Asked], message: bytes) -> Asked:
        if (request := read_request(kind, message, self._limits.max_values)) is None:
            raise self._gate.refuse_too_many_values(self._limits)
        return request


class GrpcProtocol(NamedTuple):
    service_name: str
    declared: ServiceDescriptor  # under another name, it is left out of reflection
    servicer: type[Servicer]

    def handler(self, gate: Gate, limits: Limits) -> grpc.GenericRpcHandler:
        servicer, handlers = self.servicer(gate, limits), dict[str, Any]()
        for method in self.declared.methods:
            streams = method.server_streaming
            make = grpc.unary_stream_rpc_method_handler if streams else grpc.unary_unary_rpc_method_handler
            handlers[method.name] = make(getattr(servicer, method.name), None, methodcaller("SerializeToString"))
        return grpc.method_handlers_generic_handler(self.service_name, handlers)


def make_grpc_server(gate: Gate, settings: Settings, protocols: Sequence[GrpcProtocol]) -> grpc.aio.Server:
    server = grpc.aio.server(
        options=[
            ("grpc.so_reuseport", 0),  # or a second server would share the port in silence
            ("grpc.max_receive_message_length", settings.max_message_bytes),
            ("grpc.server.max_pending_requests", _MAX_PENDING_CALLS),
            ("grpc.server.max_pending_requests_hard_limit", _MAX_PENDING_CALLS),
            ("grpc.max_connection_age_ms", int(min(settings.max_connection_age_seconds * 1000, 2**31 - 1))),
        ]
    )
    server.add_generic_rpc_handlers([protocol.handler(gate, settings.limits) for protocol in protocols])
    names = [protocol.service_name for protocol in protocols]
    health_pb2_grpc.add_HealthServicer_to_server(HealthService(gate, names), server)
    health_name = health_pb2.DESCRIPTOR.services_by_name["Health"].full_name
    described = [each.service_name for each in protocols if each.service_name == each.declared.full_name]
    reflection.enable_server_reflection([*described, health_name, reflection.SERVICE_NAME], server)
    return server
