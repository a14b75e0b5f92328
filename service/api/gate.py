"""What every call passes through on either port: readiness, the key check, the log line and the count in flight."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from tolka.service.api.documents import Documents
from tolka.service.api.keys import ApiKeys
from tolka.service.errors import InvalidRequestError, TolkaError, UnauthenticatedError, UnavailableError, status_of
from tolka.service.messages import MAX_GLOSSARY_TERMS
from tolka.service.options import Limits
from tolka.service.telemetry import logs
from tolka.service.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from tolka.service.pipeline.translator import AsyncTranslator

# Long enough to span a restart from a bundle, so a balancer that sends calls too early loses none.
_WAIT_FOR_LOADING_SECONDS = 3.0
_SAFE_REQUEST_ID = re.compile(r"[A-Za-z0-9_.-]{1,64}")

_log = logging.getLogger(__name__)


def choose_request_id(offered: str | None) -> str:
    """The caller's own id if it is fit for a log and a header, or else a new one."""
    return offered if offered and _SAFE_REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)


class Gate:
    def __init__(self, keys: ApiKeys, metrics: Metrics) -> None:
        self.keys = keys
        self.metrics = metrics
        self.documents = Documents()
        self.stopping = False
        self._translator: AsyncTranslator | None = None
        self._opened = asyncio.Event()
        self._calls = 0
        self._idle = asyncio.Event()
        self._idle.set()
        metrics.ready.set_function(lambda: self.ready)

    @property
    def live(self) -> bool:
        return self._translator is None or self._translator.healthy

    @property
    def state(self) -> str:
        if not self.live:
            return "failed"
        if self.stopping:
            return "stopping"
        return "loading" if self._translator is None else "ready"

    @property
    def ready(self) -> bool:
        return self.state == "ready"

    def open(self, translator: "AsyncTranslator") -> None:
        self._translator = translator
        self._opened.set()

    async def translator(self) -> "AsyncTranslator":
        if self._translator is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._opened.wait(), _WAIT_FOR_LOADING_SECONDS)
        if self._translator is None:
            self.metrics.refusals.labels("loading").inc()
            raise UnavailableError("The server is still loading its models. Try again shortly.")
        return self._translator

    def authenticate(self, key: str) -> int | None:
        """The caller's tenant: one for each key. A server without keys has only one."""
        tenant = self.keys.holder(key) if self.keys.required else None
        if self.keys.required and tenant is None:
            cause = "The API key is not valid" if key else "This server needs an API key"
            raise self.refuse_stranger(f"{cause}. Ask its operator for one.")
        return tenant

    def refuse_stranger(self, message: str) -> UnauthenticatedError:
        self.metrics.refusals.labels("unauthenticated").inc()
        return UnauthenticatedError(message)

    def refuse_too_many_values(self, limits: Limits) -> InvalidRequestError:
        self.metrics.refusals.labels("too_many_texts").inc()
        return InvalidRequestError(
            f"The request has too many values: the limit is {limits.max_texts} texts (--max-texts) and "
            f"{MAX_GLOSSARY_TERMS} glossary terms. Send it in parts."
        )

    @contextmanager
    def call(self, method: str, request_id: str) -> Iterator[None]:
        """Spans one call. Whatever goes wrong in it comes out as a `TolkaError` that is safe to show."""
        token = logs.request_id.set(request_id)
        started, status = time.perf_counter(), "CANCELLED"
        self._calls += 1
        self._idle.clear()
        try:
            yield
            status = "OK"
        except Exception as error:
            status = status_of(error).grpc
            if status == "INTERNAL":
                _log.exception("request failed")
            if isinstance(error, TolkaError):
                raise
            raise TolkaError(f"The server failed. Its log has the details under request id {request_id}.") from None
        finally:
            self._calls -= 1
            if not self._calls:
                self._idle.set()
            # Refusals are counted. Logging a flood of them would take the time that admitted work needs.
            if status != "RESOURCE_EXHAUSTED" or _log.isEnabledFor(logging.DEBUG):
                seconds = round(time.perf_counter() - started, 4)
                logs.log_event(_log, "request", method=method, status=status, seconds=seconds)
            logs.request_id.reset(token)

    @property
    def is_idle(self) -> bool:
        return not self._calls

    async def until_idle(self) -> None:
        await self._idle.wait()
