"""The standard gRPC health service, read off the gate so that it cannot disagree with `/health`."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse, HealthListResponse

from tolka.service.api.gate import Gate

LIVENESS = "liveness"
_WATCH_SECONDS = 0.1


class HealthService:
    def __init__(self, gate: Gate, service_names: list[str]) -> None:
        self._gate = gate
        self._names = ("", *service_names, LIVENESS)

    async def Check(self, request: Any, context: "grpc.aio.ServicerContext[Any, Any]") -> Any:
        status = self._status(request.service)
        if status == HealthCheckResponse.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, f"Ask about one of {self._names}.")
        return HealthCheckResponse(status=status)

    async def List(self, request: Any, context: object) -> Any:
        return HealthListResponse(
            statuses={name: HealthCheckResponse(status=self._status(name)) for name in self._names}
        )

    async def Watch(self, request: Any, context: object) -> AsyncIterator[Any]:
        sent = None
        while True:
            stopping, status = self._gate.stopping, self._status(request.service)
            if status != sent:
                yield HealthCheckResponse(status=status)
                sent = status
            if stopping:
                return  # an open stream would hold up the shutdown
            await asyncio.sleep(_WATCH_SECONDS)

    def _status(self, service: str) -> Any:
        if service not in self._names:
            return HealthCheckResponse.SERVICE_UNKNOWN
        good = self._gate.live if service == LIVENESS else self._gate.ready
        return HealthCheckResponse.SERVING if good else HealthCheckResponse.NOT_SERVING
