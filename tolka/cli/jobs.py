"""Translates many files in few requests, so that their sentences share batches."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import click

from tolka.calls import BlockingTranslator, Choices
from tolka.service.errors import InvalidRequestError, TolkaError
from tolka.service.options import Limits
from tolka.service.text.formats import Format, Layout

T = TypeVar("T")

_REQUEST_BYTES = Limits.max_request_bytes // 2


@dataclass(frozen=True)
class Job:
    text: str
    format: Format
    to: str
    deliver: Callable[[str], None]  # is given the translation
    source: Path | None = None


class Report:
    """What has been said on standard error."""

    def __init__(self) -> None:
        self.warned = False
        self.failures: list[TolkaError] = []

    def warn(self, message: str) -> None:
        self.warned = True
        say(f"warning: {message}")

    def fail(self, error: TolkaError) -> None:
        self.failures.append(error)
        say(str(error))


def say(message: str) -> None:
    click.echo(f"tolka: {printable(message)}", err=True)


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return "".join(
        each if each.isprintable() or each in "\xa0\u202f\u200c\u200d" else ascii(each)[1:-1] for each in text
    )


def translate_all(
    translator: BlockingTranslator,
    jobs: Sequence[Job],
    choices: Mapping[str, Choices],
    timeout: float | None,
    report: Report,
) -> None:
    """A file that is refused is reported, and the others go on."""

    def translate(batch: Sequence[Job]) -> None:
        first, seconds, done = batch[0], timeout and timeout * len(batch), 0.0
        options = choices[first.to] | {"format": first.format.as_text}
        written: list[list[str]] = [[] for _ in batch]
        warnings: dict[str, None] = {}
        try:
            with closing(
                translator.stream([job.text for job in batch], first.to, timeout=seconds, **options)
            ) as pieces:
                for piece in pieces:
                    place = _place(batch[piece.index], written[piece.index]) if piece.warnings else ""
                    warnings |= dict.fromkeys(f"{place}{each.message} ({each.kind})" for each in piece.warnings)
                    written[piece.index].append(piece.text)
                    advance((piece.progress - done) * sum(len(job.text) for job in batch))
                    done = piece.progress
        except InvalidRequestError as error:
            translator.translate([""], first.to, timeout=timeout, **choices[first.to])  # raises if no file is at fault
            if len(batch) == 1:
                report.fail(InvalidRequestError(f"{first.source}: {error}" if first.source else str(error)))
            for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]) if len(batch) > 1 else ():
                translate(half)
            return
        for warning in warnings:
            report.warn(warning)
        for job, parts in zip(batch, written, strict=True):
            job.deliver("".join(parts))

    with _progress_bar(jobs) as advance:
        for _, alike in groupby(sorted(jobs, key=_kind), _kind):
            for batch in in_requests(alike, lambda job: job.text):
                translate(batch)


def in_requests(items: Iterable[T], text_of: Callable[[T], str]) -> Iterator[list[T]]:
    """Runs of them that are within a server's default limits."""
    batch: list[T] = []
    size = 0
    for item in items:
        size += (length := len(text_of(item).encode(errors="replace")))
        if batch and (size > _REQUEST_BYTES or len(batch) == Limits.max_texts):
            yield batch
            batch, size = [], length
        batch.append(item)
    if batch:
        yield batch


def _kind(job: Job) -> tuple[str, Format]:
    return job.to, job.format.as_text


def _place(job: Job, before: list[str]) -> str:
    """Prose keeps its lines, so those of the translation so far are the source's too."""
    before[:] = ["".join(before)]
    line = before[0].count("\n") + 1
    places = {Layout.PROSE: f":{line}", Layout.CATALOGUE: f", line {line} of its translation", Layout.ARCHIVE: ""}
    return f"{job.source}{places[job.format.layout]}: " if job.source else ""


@contextmanager
def _progress_bar(jobs: Sequence[Job]) -> Iterator[Callable[[float], object]]:
    files = {job.source for job in jobs if job.source}
    if not files or not sys.stderr.isatty():
        yield lambda characters: None
        return
    from tqdm import tqdm

    name, total = str(*files) if len(files) == 1 else f"{len(files)} files", sum(len(job.text) for job in jobs) or 1
    with tqdm(desc=name, total=total, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda characters: bar.update(min(characters, total - bar.n))
        bar.update(total - bar.n)
