"""The gRPC port: health, reflection, and what is done around every protocol's calls."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tolka.protos.wire import REQUEST_ID_HEADER
from tolka.service.api.gate import Gate, choose_request_id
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


class GrpcProtocol(NamedTuple):
    service_name: str
    servicer: Callable[[Gate, Limits], Any]
    add_to_server: Callable[[Any, grpc.aio.Server], None]


@asynccontextmanager
async def call(
    gate: Gate, method: str, context: Context, *, needs_key: bool = True
) -> AsyncIterator[tuple["AsyncTranslator", int | None]]:
    """Yields the translator and the caller's tenant."""
    headers = {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}
    request_id = choose_request_id(headers.get(REQUEST_ID_HEADER))
    context.set_trailing_metadata(((REQUEST_ID_HEADER, request_id),))
    try:
        with gate.call(method, request_id):
            tenant = gate.authenticate(key_in(headers)) if needs_key else None
            yield await gate.translator(), tenant
    except TolkaError as error:
        await context.abort(grpc.StatusCode[status_of(error).grpc], str(error)[:_MAX_ERROR_CHARACTERS])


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
    for protocol in protocols:
        protocol.add_to_server(protocol.servicer(gate, settings.limits), server)
    names = [protocol.service_name for protocol in protocols]
    health_pb2_grpc.add_HealthServicer_to_server(HealthService(gate, names), server)
    health_name = health_pb2.DESCRIPTOR.services_by_name["Health"].full_name
    reflection.enable_server_reflection([*names, health_name, reflection.SERVICE_NAME], server)
    return server
