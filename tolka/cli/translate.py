"""`tolka translate`."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

from tolka.calls import Choices
from tolka.cli import files
from tolka.cli.flags import (
    BEAM_SIZE,
    FALLS_SHORT,
    PATH,
    SECONDS,
    model_flags,
    named_models,
    refuse_idle_flags,
    server_flags,
)
from tolka.cli.jobs import Job, Report, say, translate_all
from tolka.local.loading import RequestedDevice
from tolka.service.errors import InvalidRequestError, status_of
from tolka.service.languages import read_tag
from tolka.service.manifest import Precision
from tolka.service.text.formats import Format, Layout

_LANGUAGE = "{language}"


@click.command()
@click.argument("text", required=False)
@click.option("--to", "targets", required=True, multiple=True, metavar="LANGUAGE", help="Such as de. May be repeated.")
@click.option("--from", "source", metavar="LANGUAGE", help="The source language. Default: detected.")
@click.option("--file", type=PATH, help="A file, or a folder of them, to translate.")
@click.option("--output", type=click.Path(readable=False), help="May hold {language}. Default: standard output.")
@click.option("--format", type=click.Choice([each.value for each in Format]), help="Default: by extension.")
@click.option("--encoding", default="utf-8", metavar="NAME", help="Of the input. Output is UTF-8.")
@click.option("--glossary", type=PATH, help="Terms and their translations: two columns, or a JSON object.")
@click.option("--beam-size", type=BEAM_SIZE, help="Default: 1, or the server's.")
@click.option("--strict", is_flag=True, help=f"Exit with {FALLS_SHORT} if there are warnings.")
@click.option("--timeout", type=SECONDS, help="Seconds to allow each text or file. Default: no limit.")
@model_flags
@server_flags
@click.pass_context
def translate(
    context: click.Context,
    /,
    text: str | None,
    targets: tuple[str, ...],
    source: str | None,
    file: Path | None,
    output: str | None,
    format: str | None,
    encoding: str,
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
    refuse_idle_flags(context, server)
    outputs = _outputs(text, file, output, targets)
    given, report = Format(format) if format else None, Report()
    choices = {to: Choices(source=None if source == "auto" else source, beam_size=beam_size) for to in outputs}
    for to in outputs if glossary else ():
        from tolka.cli.glossary_file import read_glossary

        choices[to]["glossary"] = read_glossary(Path(glossary or ""), choices[to]["source"], to)

    with ExitStack() as stack:
        if file and file.is_dir():
            from tolka.cli.folder import building

            folders = {to: Path(each or "") for to, each in outputs.items()}
            settings = repr((choices[targets[0]], models, pairs, precision, encoding))
            jobs = stack.enter_context(building(file, folders, given, encoding, settings, report))
        else:
            jobs = _single_jobs(text, file, outputs, glossary, given, encoding)
        if jobs and server:
            from tolka.client.clients import Client

            client = stack.enter_context(Client(server, timeout=None, **connection))
            translate_all(client, jobs, choices, timeout, report)
        elif jobs:
            from tolka.local.translator import Translator

            translator = Translator(named_models(models, pairs), device=device, precision=precision, threads=threads)
            translate_all(stack.enter_context(translator), jobs, choices, timeout, report)
            if device == "auto" and not report.failures:
                say(f"ran on {translator.device}: {translator.device_reason}")
    if report.failures:
        context.exit(status_of(report.failures[0]).exit_code)
    if strict and report.warned:
        context.exit(FALLS_SHORT)


def _outputs(text: str | None, file: Path | None, output: str | None, targets: Sequence[str]) -> dict[str, str | None]:
    """By language. None is standard output."""
    if text is not None and file:
        raise click.UsageError("Give either TEXT or --file, not both.")
    if len(set(targets)) > 1 and _LANGUAGE not in (output or ""):
        raise click.UsageError(f"With more than one --to, --output must hold {_LANGUAGE}.")
    if output and output.endswith(("/", os.sep)) and not file:
        raise click.UsageError("--output names a folder, which needs --file.")
    if file and file.is_dir() and output is None:
        raise InvalidRequestError(f"{file} is a folder, so --output must name a folder for its translations.")
    for to in targets if _LANGUAGE in (output or "") else ():
        read_tag(to)  # before it names a file
    return {to: output and output.replace(_LANGUAGE, to) for to in targets}


def _single_jobs(
    text: str | None,
    file: Path | None,
    outputs: Mapping[str, str | None],
    glossary: Path | None,
    given: Format | None,
    encoding: str,
) -> list[Job]:
    inputs = [glossary.stat()] if glossary and glossary.exists() else []
    format = given or Format.TEXT
    if file:
        content, format = files.read_bytes(file), given or Format.of_file(file, "--format text")
        text, pack = format.unpack(content, file, encoding)
        inputs.append(file.stat())
    elif text is None:
        if sys.stdin is None:
            raise click.UsageError("Standard input is closed. Give TEXT or --file.")
        text, pack = format.unpack(sys.stdin.buffer.read(), "Standard input", encoding)
        inputs.append(os.fstat(0))
    elif format.layout is Layout.ARCHIVE:
        raise click.UsageError(f"--format {format} needs --file or standard input.")
    else:
        text, pack = text if text.endswith("\n") else f"{text}\n", str.encode
    destinations = {to: _destination(file, output) for to, output in outputs.items()}
    if format.layout is Layout.ARCHIVE and None in destinations.values() and sys.stdout.isatty():
        raise click.UsageError(f"A {format.label} file cannot be shown on a terminal. Give --output.")
    files.check_destinations(inputs, filter(None, destinations.values()))
    return [Job(text, format, to, partial(_write, each, pack), file) for to, each in destinations.items()]


def _destination(file: Path | None, output: str | None) -> Path | None:
    if output is None:
        return None
    return (
        Path(output, file.name) if file and (output.endswith(("/", os.sep)) or Path(output).is_dir()) else Path(output)
    )


def _write(destination: Path | None, pack: Callable[[str], bytes], translation: str) -> None:
    if destination:
        files.write_whole(destination, pack(translation))
        return
    if sys.stdout.isatty() and not translation.endswith("\n"):
        translation += "\n"
    sys.stdout.buffer.write(pack(translation))  # as bytes, so that neither locale nor platform changes them
    sys.stdout.buffer.flush()
