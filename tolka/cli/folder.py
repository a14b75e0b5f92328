"""A folder is a build: what has changed is translated or copied, and what a person has corrected is left alone."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tolka.cli import files
from tolka.cli.jobs import Job, Report, say
from tolka.cli.record import RECORD_FILE, Record, State, digest
from tolka.service.errors import InvalidRequestError, SetupError
from tolka.service.text.formats import Format, Layout, markdown
from tolka.service.text.formats.sites.anchors import linked_fragments

_NEEDED_TO_BUILD = (".pages", ".nav.yml", ".meta.yml", ".nojekyll")  # other hidden files may hold secrets
_MAY_BE_SETTINGS = (".json", ".yml", ".yaml", ".xml", ".properties")
_READ_BY_PROGRAMS = re.compile(
    r"(?i)\..*|(?:robots|humans|(?:app-)?ads|security|cmakelists|.*(?:requirements|constraints).*)\.txt"
)
_CATALOGUE_PATH = re.compile(
    r"(?i)(?:^|/)(?:_?locales?|i18n|l10n|langs?|languages|translations|messages|values)[/._]"
    r"|(?:^|[/_.])en(?:[-_][a-z]{2})?[/.]|(?:^|/)strings\.xml$"
)
_HUGO_SETTINGS = ("hugo.toml", "hugo.yaml", "hugo.json", "config.toml", "config/_default", "archetypes")


@dataclass(frozen=True)
class _Source:
    path: Path
    name: str  # within the folder
    digest: str
    format: Format | None = None  # None: it is copied
    text: str = ""
    pack: Callable[[str], bytes] = str.encode


@contextmanager
def building(
    folder: Path, outputs: Mapping[str, Path], format: Format | None, encoding: str, settings: str, report: Report
) -> Iterator[list[Job]]:
    """Copies what is not translated, and yields what is. `outputs` are by language."""
    for output in outputs.values():
        if output.is_file():
            raise InvalidRequestError(f"{folder} is a folder, so --output must name a folder for its translations.")
        if files.real(output) == folder.resolve():
            raise InvalidRequestError(f"The output {output} would overwrite the input. Give another --output.")
    records = {to: Record(output) for to, output in outputs.items()}
    paths = list(_walk(folder, set(map(files.real, outputs.values())), report))
    formats = _formats(folder, paths, format)
    if not any(formats.values()) and not report.failures:
        known = ", ".join(extension for each in Format for extension in each.extensions)
        raise InvalidRequestError(f"{folder} has nothing to translate. Tolka reads {known}.")
    destinations = [output / path.relative_to(folder) for output in outputs.values() for path in paths]
    files.check_destinations([path.stat() for path in paths], destinations)
    sources = [each for path in paths if (each := _read(folder, path, formats[path], encoding, report))]
    wanted = {
        name
        for each in sources
        if each.format in (Format.MARKDOWN, Format.HTML)
        for name in linked_fragments(each.text)
    }
    is_hugo = any(
        (each / name).exists() for each in (folder.resolve(), *folder.resolve().parents[:2]) for name in _HUGO_SETTINGS
    )

    def deliver(to: str, source: _Source, settings: str, anchors: list[list[str]], translation: str) -> None:
        if any(anchors):
            translation = markdown.with_anchors(source.text, translation, anchors, is_hugo)
        if is_due(to, source, settings):  # it may have been corrected meanwhile
            write(to, source, settings, source.pack(translation))

    def is_due(to: str, source: _Source, settings: str) -> bool:
        state = records[to].state(source.name, source.digest, settings)
        _explain(state, source.path, outputs[to] / source.name, report)
        return state is State.TO_WRITE

    def write(to: str, source: _Source, settings: str, content: bytes) -> None:
        files.write_whole(outputs[to] / source.name, content, like=source.path)
        records[to].note(source.name, source.digest, settings, content)

    jobs = []
    try:
        for source in sources:
            anchors = _anchors(source, wanted)
            for to, output in outputs.items():
                own = digest(f"{settings} {to} {source.format} {anchors}".encode()) if source.format else ""
                try:
                    if not is_due(to, source, own):
                        _check_anchors(output / source.name, anchors, report)
                    elif source.format:
                        done = partial(deliver, to, source, own, anchors)
                        jobs.append(Job(source.text, source.format, to, done, source.path))
                    else:
                        write(to, source, own, files.read_bytes(source.path))
                except (InvalidRequestError, SetupError) as error:
                    report.fail(error)
        yield jobs
    finally:
        for record in records.values():
            record.save()


def _explain(state: State, source: Path, output: Path, report: Report) -> None:
    remedy = "Delete it to have it written anew."
    if state is State.OUTDATED_CORRECTION:
        report.warn(f"{output} was corrected by hand, and {source} has changed since. It is kept. {remedy}")
    elif state is State.UNKNOWN:
        say(f"{output} was there already, and is kept. {remedy}")


def _check_anchors(page: Path, anchors: list[list[str]], report: Report) -> None:
    """A page that was corrected by hand is not given the anchors that new links need."""
    if wanted := {name for names in anchors for name in names}:
        text = files.read_bytes(page).decode(errors="replace")
        missing = {name for name in wanted if f'id="{name}"' not in text and f"{{#{name}" not in text}
        for name in sorted(missing.difference(*markdown.linked_anchors(text, missing) if missing else ())):
            report.warn(f'A link leads to {page}#{name}. Add <a id="{name}"></a> to its heading.')


def _walk(folder: Path, outputs: set[Path], report: Report) -> Iterator[Path]:
    """An output within the folder is left out, and so is one of an earlier run into another language."""

    def unreadable(error: OSError) -> None:
        report.fail(InvalidRequestError(f"Cannot read {error.filename}: {error.strerror}."))

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        inner = [Path(parent, name) for name in sorted(folders) if not name.startswith(".")]
        inner = [each for each in inner if files.real(each) not in outputs and not os.path.lexists(each / RECORD_FILE)]
        folders[:] = [each.name for each in inner]
        paths = [Path(parent, name) for name in sorted(names) if not name.startswith(".") or name in _NEEDED_TO_BUILD]
        for path in (*filter(Path.is_symlink, inner), *paths):
            if os.path.isfile(path):  # noqa: PTH113 (it does not raise)
                yield path
            else:
                kind = "a link to a folder" if path in inner else "a broken link, or no ordinary file"
                report.fail(InvalidRequestError(f"{path} is {kind}, and was not followed."))


def _formats(folder: Path, paths: list[Path], given: Format | None) -> dict[Path, Format | None]:
    """Beside prose, a JSON, YAML, XML or properties file is a site's settings, unless its path says otherwise."""
    formats = {path: None if _READ_BY_PROGRAMS.fullmatch(path.name) else Format.by_extension(path) for path in paths}
    is_site = any(each in (Format.MARKDOWN, Format.HTML) for each in formats.values())
    for path, format in formats.items():
        name = f"{folder.resolve().name}/{path.relative_to(folder).as_posix()}"
        is_doubtful = path.suffix.lower() in _MAY_BE_SETTINGS and not _CATALOGUE_PATH.search(name)
        if format and is_doubtful and format is not given and (is_site or format is Format.ANDROID):
            formats[path] = None
        elif format and given and given.layout is format.layout is Layout.PROSE:
            formats[path] = given
    return formats


def _read(folder: Path, path: Path, format: Format | None, encoding: str, report: Report) -> _Source | None:
    try:
        content, name = files.read_bytes(path), path.relative_to(folder).as_posix()
        return _Source(path, name, digest(content), format, *format.unpack(content, path, encoding) if format else ())
    except InvalidRequestError as error:
        report.fail(error)
        return None


def _anchors(source: _Source, wanted: set[str]) -> list[list[str]]:
    try:
        return markdown.linked_anchors(source.text, wanted) if wanted and source.format is Format.MARKDOWN else []
    except InvalidRequestError:  # reported when it is translated
        return []
