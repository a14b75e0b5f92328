"""Opens and closes the two ports."""

import asyncio
import errno
import os
import socket
from contextlib import suppress
from functools import partial

from aiohttp import web

from tolka.service.api import protocols
from tolka.service.api.gate import Gate
from tolka.service.api.grpc.server import make_grpc_server
from tolka.service.api.http.app import HttpConnection, make_http_app
from tolka.service.api.settings import Settings
from tolka.service.api.tls import load_tls
from tolka.service.errors import SetupError

# For the last answers to leave once their handlers have returned.
_FLUSH_SECONDS = 3.0
_BACKLOG = 1024


class Ports:
    def __init__(self, gate: Gate, settings: Settings) -> None:
        self._gate = gate
        self._settings = settings
        self._tls = load_tls(settings)
        self._grpc = make_grpc_server(gate, settings, protocols.GRPC)
        self._http = web.AppRunner(
            make_http_app(gate, settings, protocols.HTTP),
            handler_cancellation=True,  # work whose caller has gone stops
            shutdown_timeout=_FLUSH_SECONDS,
        )
        self._http_listener: asyncio.Server | None = None

    async def open(self) -> dict[str, str]:
        """Start listening, and say where."""
        await self._http.setup()
        http_port = await self._open_http()
        grpc_port = self._open_grpc()
        await self._grpc.start()
        scheme = "https" if self._tls else "http"
        return {"grpc": self._settings.address(grpc_port), "http": f"{scheme}://{self._settings.address(http_port)}"}

    async def close(self, timeout_seconds: float) -> None:
        """Take no more calls, and give those in flight this long to finish."""
        if self._http_listener:
            self._http_listener.close()
        grpc_stopped = asyncio.create_task(self._grpc.stop(timeout_seconds + _FLUSH_SECONDS))
        with suppress(TimeoutError):
            await asyncio.wait_for(self._gate.until_idle(), timeout_seconds)
        # gRPC alone would also wait for streams that only sit open, such as reflection's.
        await asyncio.gather(self._http.cleanup(), asyncio.wait([grpc_stopped], timeout=_FLUSH_SECONDS))
        await asyncio.gather(self._grpc.stop(None), grpc_stopped)

    async def _open_http(self) -> int:
        host, port = self._settings.host, self._settings.http_port
        assert self._http.server
        connect, tls = partial(HttpConnection, self._http.server), self._tls.for_http if self._tls else None
        try:
            listener = await asyncio.get_running_loop().create_server(connect, host, port, ssl=tls, backlog=_BACKLOG)
        except (OSError, UnicodeError) as error:
            raise self._cannot_listen(port, "--http-port", error) from error
        self._http_listener = listener
        return int(listener.sockets[0].getsockname()[1])

    def _open_grpc(self) -> int:
        host, port = self._settings.host, self._settings.grpc_port
        address = self._settings.address(port)
        try:
            # gRPC gives no cause when it cannot bind, so a plain socket tries first.
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
            if self._tls:
                return self._grpc.add_secure_port(address, self._tls.for_grpc)
            return self._grpc.add_insecure_port(address)
        except (OSError, RuntimeError) as error:
            raise self._cannot_listen(port, "--grpc-port", error) from error

    def _cannot_listen(self, port: int, flag: str, error: Exception) -> SetupError:
        address = self._settings.address(port)
        number = getattr(error, "errno", None)
        if number == errno.EADDRINUSE:
            return SetupError(f"The port {address} is in use. Stop what listens there, or choose another with {flag}.")
        cause = os.strerror(number) if number and number > 0 else "the address or its certificate is not usable"
        return SetupError(f"Cannot listen on {address}: {cause}. Check --host and {flag}.")
