"""`tolka translate`."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tolka.calls import BlockingTranslator, Choices
from tolka.cli import files
from tolka.cli.files import FileJob
from tolka.cli.flags import BEAM_SIZE, PATH, SECONDS, model_flags, named_models, variable
from tolka.local.loading import RequestedDevice
from tolka.service.manifest import Precision
from tolka.service.text.formats import Format

WARNINGS_EXIT_CODE = 9

_IN_PROCESS_FLAGS = ("models", "pairs", "device", "precision", "threads")
_SERVER_FLAGS = ("api_key", "tls", "tls_ca", "tls_cert", "tls_key")


@click.command()
@click.argument("text", required=False)
@click.option("--to", required=True, metavar="LANGUAGE", help="The target language, such as de.")
@click.option("--from", "source", metavar="LANGUAGE", help="The source language. Default: detected.")
@click.option("--file", type=PATH, help="A file, or a folder of them, to translate.")
@click.option("--output", type=click.Path(readable=False), help="Where to write. Default: standard output.")
@click.option("--format", type=click.Choice([each.value for each in Format]), help="Default: by extension, else text.")
@click.option("--glossary", type=PATH, help="Terms and their translations: two columns, or a JSON object.")
@click.option("--beam-size", type=BEAM_SIZE, help="Default: 1, or the server's.")
@click.option("--strict", is_flag=True, help=f"Exit with {WARNINGS_EXIT_CODE} if there are warnings.")
@click.option("--timeout", type=SECONDS, help="Seconds to allow each text or file. Default: no limit.")
@model_flags
@click.option("--server", metavar="HOST:PORT", help="Call a server's gRPC port instead of loading a model.")
@variable("--api-key", help="The server's key.")
@click.option("--tls", is_flag=True, help="Use TLS, trusting the usual authorities.")
@click.option("--tls-ca", type=PATH, help="Use TLS, trusting these certificates.")
@click.option("--tls-cert", type=PATH, help="A client certificate, for mutual TLS.")
@click.option("--tls-key", type=PATH, help="That certificate's key.")
@click.pass_context
def translate(
    context: click.Context,
    /,
    text: str | None,
    to: str,
    source: str | None,
    file: Path | None,
    output: str | None,
    format: str | None,
    glossary: Path | None,
    beam_size: int | None,
    strict: bool,
    timeout: float | None,
    models: tuple[str, ...],
    pairs: tuple[str, ...],
    device: RequestedDevice,
    precision: Precision | None,
    threads: int | None,
    server: str | None,
    **connection: Any,
) -> None:
    """Translate TEXT, a file, a folder or standard input."""
    _refuse_idle_flags(context, server)
    jobs = _read_jobs(text, file, output, glossary, Format(format) if format else None)
    choices = Choices(source=None if source == "auto" else source, beam_size=beam_size)
    if glossary:
        from tolka.cli.glossary_file import read_glossary

        choices["glossary"] = read_glossary(glossary, choices["source"], to)

    if server:
        from tolka.client.clients import Client

        with Client(server, timeout=None, **connection) as client:
            warned = _translate_all(client, jobs, to, choices, timeout)
    else:
        from tolka.local.translator import Translator

        with Translator(named_models(models, pairs), device=device, precision=precision, threads=threads) as translator:
            warned = _translate_all(translator, jobs, to, choices, timeout)
        if device == "auto":
            click.echo(f"tolka: ran on {translator.device}: {translator.device_reason}", err=True)
    if strict and warned:
        context.exit(WARNINGS_EXIT_CODE)


def _refuse_idle_flags(context: click.Context, server: str | None) -> None:
    idle, relation = (_IN_PROCESS_FLAGS, "with") if server else (_SERVER_FLAGS, "without")
    for flag in context.command.params:
        if flag.name in idle and context.get_parameter_source(flag.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{flag.opts[0]} has no effect {relation} --server.")


def _read_jobs(
    text: str | None, file: Path | None, written: str | None, glossary: Path | None, format: Format | None
) -> list[FileJob]:
    if text is not None and file:
        raise click.UsageError("Give either TEXT or --file, not both.")
    output = None if written is None else Path(written)
    names_folder = bool(written and written.endswith(("/", os.sep)))
    if names_folder and not file:
        raise click.UsageError("--output names a folder, which needs --file.")
    inputs = [glossary.stat()] if glossary and glossary.exists() else []
    given = format or Format.TEXT
    if file:
        jobs, skipped = files.read_jobs(file, output, names_folder, format)
        inputs += [job.source.stat() for job in jobs if job.source]
        if skipped:
            click.echo(f"tolka: files skipped for their extension: {skipped}", err=True)
    elif text is None:
        if sys.stdin is None:
            raise click.UsageError("Standard input is closed. Give TEXT or --file.")
        jobs = [FileJob(*given.unpack(sys.stdin.buffer.read(), "Standard input"), given, destination=output)]
        inputs += [os.fstat(0)]
    else:
        jobs = [FileJob(text if text.endswith("\n") else f"{text}\n", str.encode, given, destination=output)]
    files.check_destinations(inputs, jobs)
    return jobs


def _translate_all(
    translator: BlockingTranslator, jobs: Sequence[FileJob], to: str, choices: Choices, timeout: float | None
) -> bool:
    """Translate and write each job. Returns whether there were warnings."""
    warned = False
    for job in jobs:
        stream = translator.stream(job.text, to, timeout=timeout, **(choices | {"format": job.format}))
        pieces = []
        with closing(stream), _progress_bar(job.source) as show:
            for piece in stream:
                pieces.append(piece)
                show(piece.progress)
        _write(job, "".join(piece.text for piece in pieces))
        for warning in dict.fromkeys(warning for piece in pieces for warning in piece.warnings):
            place = f"{job.source}: " if job.source else ""
            click.echo(f"tolka: warning: {place}{warning.message} ({warning.kind})", err=True)
            warned = True
    return warned


@contextmanager
def _progress_bar(file: Path | None) -> Iterator[Callable[[float], object]]:
    if file is None or not sys.stderr.isatty():
        yield lambda share: None
        return
    from tqdm import tqdm

    with tqdm(desc=str(file), total=1000, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda share: bar.update(round(1000 * share) - bar.n)


def _write(job: FileJob, translation: str) -> None:
    if job.destination:
        files.write_whole(job.destination, job.pack(translation))
        return
    if sys.stdout.isatty() and not translation.endswith("\n"):
        translation += "\n"
    sys.stdout.buffer.write(job.pack(translation))  # as bytes, so that neither locale nor platform changes them
    sys.stdout.buffer.flush()
