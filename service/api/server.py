"""A server's life: listen, load, serve, drain."""

import asyncio
import logging
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

from tolka.service.api.collector import collect_steadily
from tolka.service.api.gate import Gate
from tolka.service.api.keys import ApiKeys
from tolka.service.api.ports import Ports
from tolka.service.api.settings import Settings
from tolka.service.telemetry.logs import log_event
from tolka.service.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from tolka.service.pipeline.translator import AsyncTranslator

_log = logging.getLogger(__name__)


class StoppedWhileLoading(Exception):
    """The loading thread cannot be interrupted and is still running, so the process should end without clean-up."""


async def serve(settings: Settings, load: Callable[[Metrics], "AsyncTranslator"]) -> None:
    """Run until SIGTERM or SIGINT. Health and metrics answer while `load` runs."""
    stop = _first_signal()
    gate = Gate(ApiKeys(settings), Metrics())
    ports = Ports(gate, settings)
    translator, patience_seconds = None, 0.0
    try:
        addresses = await ports.open()
        log_event(_log, "listening", **addresses)
        loading = _in_background(lambda: load(gate.metrics))
        threading.Thread(target=_load_detector, name="tolka-detector", daemon=True).start()
        await asyncio.wait([loading, stop], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        if not loading.done():
            loading.cancel()
            raise StoppedWhileLoading
        translator = loading.result()
        collector = asyncio.create_task(collect_steadily(lambda: gate.is_idle))
        gate.open(translator)
        log_event(_log, "ready", models=[model.name for model in translator.models()], **addresses)

        received = await stop
        collector.cancel()
        gate.stopping = True
        log_event(_log, "stopping", signal=received.name)
        if received == signal.SIGTERM:
            # Calls are still served while load balancers notice that the server is unready.
            await asyncio.sleep(settings.drain_delay_seconds)
        patience_seconds = settings.shutdown_timeout_seconds
    finally:
        await ports.close(patience_seconds)
        if translator:
            translator.close()
    log_event(_log, "stopped")


def _load_detector() -> None:
    from tolka.service.text import detection

    detection.warm_up()


def _first_signal() -> asyncio.Future[signal.Signals]:
    loop = asyncio.get_running_loop()
    received: asyncio.Future[signal.Signals] = loop.create_future()

    def receive(number: signal.Signals) -> None:
        if not received.done():
            received.set_result(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a further Ctrl-C ends the process at once

    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels the server's task instead
            loop.add_signal_handler(number, receive, number)
    return received


def _in_background(load: Callable[[], "AsyncTranslator"]) -> asyncio.Future["AsyncTranslator"]:
    """Unlike `asyncio.to_thread`, this does not make the loop wait for the thread when it closes."""
    outcome: Future[AsyncTranslator] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(load())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="tolka-load", daemon=True).start()
    return asyncio.wrap_future(outcome)
