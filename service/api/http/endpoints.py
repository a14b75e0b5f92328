"""How a protocol declares its HTTP endpoints. The routes and the OpenAPI description are both made from this."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from aiohttp import web
from pydantic_core import to_json

from tolka.service.errors import TolkaError

Refuse = Callable[[TolkaError], web.Response]


class Endpoint(NamedTuple):
    path: str
    summary: str
    handle: Callable[[Any, web.Request], Awaitable[web.StreamResponse]]  # a method of its protocol's `api`
    answer: Any = None  # None: it is left out of the description
    body: Any = None
    methods: str = ""  # by default POST with a body, and otherwise GET


class HttpProtocol(NamedTuple):
    api: Callable[..., Any]  # given the gate and the limits
    endpoints: Sequence[Endpoint]
    refuse: Refuse


def file_response(name: str, content: bytes) -> web.Response:
    """Never shown as a page, whatever it holds."""
    saved_as = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    return web.Response(
        body=content, content_type="application/octet-stream", headers={"Content-Disposition": saved_as}
    )


def json_response(answer: object, status: int = 200) -> web.Response:
    """Bytes are taken to be JSON already."""
    body = answer if isinstance(answer, bytes) else to_json(answer, exclude_none=True)
    return web.Response(body=body, status=status, content_type="application/json", charset="utf-8")
