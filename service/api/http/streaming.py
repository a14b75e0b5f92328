"""An answer that is sent as it comes, with a line of JSON at a time."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from aiohttp import web
from pydantic_core import to_json

from tolka.protos.wire import REQUEST_ID_HEADER
from tolka.service.api.settings import UNREAD_SECONDS
from tolka.service.errors import TolkaError
from tolka.service.telemetry import logs


async def lines_response(request: web.Request, lines: AsyncGenerator[object]) -> web.StreamResponse:
    """A failure before the first line has its usual status. A later one is the last line."""
    headers = {"Content-Type": "application/x-ndjson", "X-Accel-Buffering": "no"}
    response = web.StreamResponse(headers=headers | {REQUEST_ID_HEADER: logs.request_id.get() or ""})

    async def send(line: object) -> None:
        await response.prepare(request)
        async with asyncio.timeout(UNREAD_SECONDS):
            await response.write(to_json(line, exclude_none=True) + b"\n")

    try:
        async with aclosing(lines):
            async for line in lines:
                await send(line)
    except TolkaError as error:
        if not response.prepared:
            raise
        await send({"error": str(error)})
    except BaseException as error:
        if response.prepared and request.transport:
            request.transport.abort()  # so that what was sent cannot pass for the whole
        if isinstance(error, ConnectionError | TimeoutError):
            raise asyncio.CancelledError from None  # the caller has left
        raise
    return response
