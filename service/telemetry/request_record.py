"""Counts each request once, under labels that stay few whatever callers send."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tolka.service.errors import status_of
from tolka.service.telemetry.metrics import Metrics

_MAX_PAIRS = 256  # a many-to-many model has tens of thousands
_DEADLINE_SLACK_SECONDS = 0.05


class RequestRecorder:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._pairs: set[str] = set()

    @contextmanager
    def record(self, timeout_seconds: float | None) -> Iterator[set[tuple[str, str, str]]]:
        """Yield a set, for the last model, source and target of each route that the request turns out to take."""
        began, status = time.monotonic(), "OK"
        routes: set[tuple[str, str, str]] = set()
        try:
            yield routes
        except (asyncio.CancelledError, GeneratorExit):
            late = timeout_seconds is not None and time.monotonic() - began > timeout_seconds - _DEADLINE_SLACK_SECONDS
            status = "DEADLINE_EXCEEDED" if late else "CANCELLED"
            raise
        except Exception as error:
            status = status_of(error).grpc
            raise
        finally:
            model = _label({model for model, _, _ in routes})
            pair = _label({f"{source}>{target}" for _, source, target in routes})
            if len(self._pairs) < _MAX_PAIRS:
                self._pairs.add(pair)
            self._metrics.requests.labels(model, pair if pair in self._pairs else "other", status).inc()
            if status == "OK":
                self._metrics.request_seconds.labels(model).observe(time.monotonic() - began)


def _label(values: set[str]) -> str:
    return "mixed" if len(values) > 1 else next(iter(values), "none")
