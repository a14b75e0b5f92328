"""How a protocol declares its HTTP endpoints. The routes and the OpenAPI description are both made from this."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from aiohttp import web
from pydantic_core import to_json

from tolka.service.errors import TolkaError

Refuse = Callable[[TolkaError], web.Response]


class Endpoint(NamedTuple):
    path: str
    summary: str
    handle: Callable[[Any, web.Request], Awaitable[web.Response]]  # a method of its protocol's `api`
    answer: Any
    body: Any = None  # with one it is a POST, and otherwise a GET


class HttpProtocol(NamedTuple):
    api: Callable[..., Any]  # given the gate and the limits
    endpoints: Sequence[Endpoint]
    refuse: Refuse


def json_response(answer: object, status: int = 200) -> web.Response:
    """Bytes are taken to be JSON already."""
    body = answer if isinstance(answer, bytes) else to_json(answer, exclude_none=True)
    return web.Response(body=body, status=status, content_type="application/json", charset="utf-8")
