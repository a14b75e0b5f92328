"""The HTTP port: its routes, and what is done around every request."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client.exposition import choose_encoder

from tolka.protos.wire import REQUEST_ID_HEADER
from tolka.service.api.gate import Gate, choose_request_id
from tolka.service.api.http.endpoints import Endpoint, HttpProtocol, Refuse, json_response
from tolka.service.api.http.openapi import describe_api
from tolka.service.api.http.schemas import Failure, Health
from tolka.service.api.http.sites import Sites
from tolka.service.api.settings import Settings
from tolka.service.errors import OverloadedError, TolkaError, UnavailableError

WEB_FOLDER = Path(__file__).parents[1] / "web"

_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
    "Server": "Tolka",
}
_CORS_HEADERS = {
    "Access-Control-Allow-Headers": "Authorization, Content-Type, X-Api-Key, X-Goog-Api-Key, X-Request-Id",
    "Access-Control-Expose-Headers": "X-Request-Id",
    "Vary": "Origin",
}
# deep-translator sends its text in the query string.
_MAX_REQUEST_LINE_BYTES = 128 * 1024


class HttpConnection(web.RequestHandler):
    def __init__(self, server: web.Server) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]  # it would hold query strings
            max_line_size=_MAX_REQUEST_LINE_BYTES,
        )

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        """aiohttp's answer to a request that it cannot parse would quote it, with its key and text."""
        usual = super().handle_error(request, status, exc, message)
        if status != 400:
            return usual
        cause = f"The request is not valid HTTP, or its address is longer than {_MAX_REQUEST_LINE_BYTES} bytes."
        response = json_response(Failure(error=f"{cause} Send long texts in the body."), status)
        response.force_close()
        return response


def make_http_app(gate: Gate, settings: Settings, protocols: Sequence[HttpProtocol]) -> web.Application:
    middlewares = [_only_for(Sites(settings, gate.keys.required), gate), _unrouted_as_json]
    app = web.Application(client_max_size=settings.max_message_bytes, middlewares=middlewares)
    app.on_response_prepare.append(partial(_add_headers, settings))
    described = [*(each for protocol in protocols for each in protocol.endpoints if each.answer), *_PROBES]
    openapi = Endpoint("/openapi.json", "Describe the other endpoints", _openapi, dict)
    for protocol in (*protocols, HttpProtocol(lambda *_: described, [openapi], protocols[0].refuse)):
        api = protocol.api(gate, settings.limits)
        for path, _, handle, _, body, methods in protocol.endpoints:
            # Clients join a base address, with or without its slash, to a path.
            for spelling in (path, f"/{path}", f"{path}/"):
                for method in methods.split() or ["POST" if body else "GET"]:
                    handler = _guarded(gate, settings, f"{method} {path}", partial(handle, api), protocol.refuse)
                    app.router.add_route(method, spelling, handler)
                if settings.cors_origins:
                    app.router.add_route("OPTIONS", spelling, _preflight)

    # These hold nothing of any caller's, and probes and Prometheus bring neither key nor certificate.
    for probe in _PROBES:
        app.router.add_get(probe.path, partial(probe.handle, gate))
    app.router.add_get("/metrics", partial(_metrics, gate))
    app.router.add_get("/", _page)
    app.router.add_static("/static", WEB_FOLDER)
    return app


def _guarded(
    gate: Gate,
    settings: Settings,
    name: str,
    handler: Callable[[web.Request], Awaitable[web.StreamResponse]],
    refuse: Refuse,
) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        request_id = choose_request_id(request.headers.get(REQUEST_ID_HEADER))
        try:
            with gate.call(name, request_id):
                if settings.tls_client_ca and not request.get_extra_info("peercert"):
                    raise gate.refuse_stranger("This server needs a client certificate. Ask its operator for one.")
                response = await handler(request)
        except TolkaError as error:
            response = refuse(error)
            if isinstance(error, OverloadedError | UnavailableError):
                response.headers["Retry-After"] = "1"
        response.headers[REQUEST_ID_HEADER] = request_id
        if gate.stopping:
            response.force_close()  # or the caller's next request could meet the connection as it closes
        return response

    return handle


def _only_for(sites: Sites, gate: Gate) -> Middleware:
    probes = {probe.path for probe in _PROBES}  # a balancer asks under any name, and learns only the state

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        asks_for_work = request.method == "POST" or (request.method == "GET" and "q" in request.query)
        if request.path in probes or not (objection := sites.objection(asks_for_work, request.headers)):
            return await handler(request)
        reason, message = objection
        gate.metrics.refusals.labels(reason).inc()
        return json_response(Failure(error=message), 403)

    return check


@web.middleware
async def _unrouted_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
        response = json_response(Failure(error=f"{error.reason}. /openapi.json lists what is offered."), error.status)
        if "Allow" in error.headers:
            response.headers["Allow"] = error.headers["Allow"]
        return response


async def _add_headers(settings: Settings, request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_SAFETY_HEADERS)
    for allowed in settings.cors_origins:
        if allowed in ("*", request.headers.get("Origin")):
            response.headers.update(_CORS_HEADERS | {"Access-Control-Allow-Origin": allowed})


async def _preflight(request: web.Request) -> web.Response:
    return web.Response(status=204)


async def _health(quality: str, gate: Gate, request: web.Request) -> web.Response:
    return json_response(Health(status="ok" if gate.ready else gate.state), 200 if getattr(gate, quality) else 503)


_PROBES = (
    Endpoint("/health", "Ask whether the server is ready for requests", partial(_health, "ready"), Health),
    Endpoint("/health/live", "Ask whether the server's workers are alive", partial(_health, "live"), Health),
)


async def _metrics(gate: Gate, request: web.Request) -> web.Response:
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return web.Response(body=encode(gate.metrics.registry), headers={"Content-Type": content_type})


async def _openapi(endpoints: Sequence[Endpoint], request: web.Request) -> web.Response:
    return json_response(describe_api(version("tolka"), endpoints))


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(WEB_FOLDER / "index.html")
