"""`tolka serve`."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from tolka import __version__
from tolka.cli.flags import BEAM_SIZE, PATH, SECONDS, SECONDS_OR_ZERO, model_flags, named_models, variable
from tolka.local.loading import RequestedDevice, Setup, choose_setup
from tolka.local.recommended import DEFAULT, Recommendation, for_languages
from tolka.service.api.settings import Settings
from tolka.service.manifest import Precision
from tolka.service.options import MIB, Limits, Options
from tolka.service.telemetry.logs import LogFormat, log_event, logging_to_stderr

if TYPE_CHECKING:
    from tolka.service.pipeline.translator import AsyncTranslator
    from tolka.service.telemetry.metrics import Metrics

_PORT = click.IntRange(0, 65535)
_POSITIVE = click.IntRange(1)

_log = logging.getLogger(__name__)


@click.command()
@model_flags
@variable("--languages", multiple=True, metavar="en,de,es", help="Load the recommended models for all pairs of these.")
@variable("--host", default=Settings.host, help="The address to listen on; 0.0.0.0 for all.")
@variable("--grpc-port", type=_PORT, default=Settings.grpc_port, help="0 takes any free port.")
@variable("--http-port", type=_PORT, default=Settings.http_port, help="The HTTP API, web page, health and metrics.")
@variable("--beam-size", type=BEAM_SIZE, default=Options.beam_size, help="For requests that name none.")
@variable("--glossary-dir", type=PATH, help="Glossaries that requests can name, in files such as shop.en.de.csv.")
@variable("--cache-size", type=click.IntRange(0), default=Options.cache_bytes // MIB, help="Sentence cache, in MiB.")
@variable("--kv-memory", type=_POSITIVE, help="Memory for all models' keys and values, in MiB. Default: by device.")
@variable("--max-request-bytes", type=_POSITIVE, default=Limits.max_request_bytes, help="Text in one request.")
@variable("--max-texts", type=_POSITIVE, default=Limits.max_texts, help="Texts in one request.")
@variable("--max-queue-seconds", type=SECONDS, default=Limits.max_queue_seconds, help="Work to queue before refusing.")
# The plural is an easy slip, and would leave the server open.
@variable("--api-key", "api_keys", multiple=True, envvar=["TOLKA_API_KEY", "TOLKA_API_KEYS"], help="May be repeated.")
@variable("--api-key-file", type=PATH, help="A file of keys, one on each line.")
@variable("--tls-cert", type=PATH, help="A PEM certificate chain. Turns on TLS for both ports.")
@variable("--tls-key", type=PATH, help="The certificate's unencrypted key.")
@variable("--tls-client-ca", type=PATH, help="Admit only clients with a certificate from these authorities.")
@variable("--cors-origin", "cors_origins", multiple=True, help="A site whose pages may call the HTTP API, or *.")
@variable("--allowed-host", "allowed_hosts", multiple=True, help="A name that the HTTP port answers to, or *.")
@variable(
    "--max-connection-age",
    "max_connection_age_seconds",
    type=SECONDS,
    default=Settings.max_connection_age_seconds,
    help="Seconds until a gRPC client is asked to reconnect, so that new replicas get traffic.",
)
@variable(
    "--drain-delay",
    "drain_delay_seconds",
    type=SECONDS_OR_ZERO,
    default=Settings.drain_delay_seconds,
    help="Seconds to go on taking requests after SIGTERM, while reporting unready.",
)
@variable(
    "--shutdown-timeout",
    "shutdown_timeout_seconds",
    type=SECONDS_OR_ZERO,
    default=Settings.shutdown_timeout_seconds,
    help="Seconds that admitted requests then have to finish.",
)
@variable("--log-level", type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False), default="info")
@variable("--log-format", type=click.Choice(get_args(LogFormat)), default="auto", help="auto: text on a terminal.")
def serve(
    models: tuple[str, ...],
    pairs: tuple[str, ...],
    languages: tuple[str, ...],
    device: RequestedDevice,
    precision: Precision | None,
    threads: int | None,
    beam_size: int,
    glossary_dir: Path | None,
    cache_size: int,
    kv_memory: int | None,
    max_request_bytes: int,
    max_texts: int,
    max_queue_seconds: float,
    log_level: str,
    log_format: LogFormat,
    **listening: Any,
) -> None:
    """Serve translations over gRPC and HTTP."""
    import asyncio

    from tolka.cli.glossary_file import read_glossaries
    from tolka.service.api import server

    settings = Settings(limits=Limits(max_request_bytes, max_texts, max_queue_seconds), **listening)
    named = named_models(models, pairs)
    picked = for_languages(tag for listed in languages for tag in listed.split(",")) or (() if named else (DEFAULT,))
    setup = choose_setup(named, device, precision, picking=bool(picked))
    options = Options(
        device=setup.device,
        threads=threads,
        beam_size=beam_size,
        cache_bytes=cache_size * MIB,
        kv_memory_bytes=None if kv_memory is None else kv_memory * MIB,
        limits=settings.limits,
        glossaries=read_glossaries(glossary_dir) if glossary_dir else (),
    )
    try:
        with logging_to_stderr(log_level, log_format):
            asyncio.run(server.serve(settings, lambda metrics: _load(setup, picked, options, metrics)))
    except server.StoppedWhileLoading:
        os._exit(0)


def _load(setup: Setup, picked: Sequence[Recommendation], options: Options, metrics: "Metrics") -> "AsyncTranslator":
    from tolka.service.engine.runtime import runtime_version
    from tolka.service.pipeline.translator import AsyncTranslator

    metrics.build.labels(__version__, runtime_version(), setup.device).set(1)
    names = [*setup.models, *(each.name for each in picked)]
    log_event(_log, "loading", models=names, device=setup.device, reason=setup.reason)
    return AsyncTranslator(setup.bundles(_log.info, picked), options, metrics)
