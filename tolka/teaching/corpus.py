"""Parallel text: two files of lines, or one of TSV, TMX, .po or XLIFF."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from tolka.service.api.language_names import name_of
from tolka.service.errors import InvalidRequestError
from tolka.service.languages import parse_tag, same_language
from tolka.service.text import detection
from tolka.service.text.formats.catalogues import po
from tolka.service.text.formats.xml_tree import Element, parse

Pair = tuple[str, str]

_JUDGED_LINES = 100
_CODES, _PAIRED_CODES = ("x", "ph"), ("bpt", "ept", "it")  # of XLIFF and TMX: placeholders, and halves of a tag


def from_lines(source: str, reference: str, paths: tuple[Path, Path]) -> list[Pair]:
    sources, references = _lines(source), _lines(reference)
    shorter = min(len(sources), len(references))
    if any(map(str.strip, sources[shorter:] + references[shorter:])):
        raise InvalidRequestError(
            f"{paths[0]} has {len(sources):,} lines, and {paths[1]} has {len(references):,}. "
            "Each line of one must be the translation of that line of the other."
        )
    return _usable(zip(sources, references, strict=False), paths[0])


def from_file(text: str, path: Path, languages: Pair) -> list[Pair]:
    if not (read := _READERS.get(path.suffix.lower())):
        raise InvalidRequestError(f"{path} has an unknown extension. A corpus is one of {' '.join(_READERS)}.")
    try:
        pairs = list(read(text, languages))
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{path}: {error}") from None
    return _usable(pairs, path)


def check_languages(pairs: list[Pair], languages: Pair) -> None:
    """A side is refused if most of its longer lines are plainly in one other language."""
    for side, (flag, tag) in enumerate(zip(("--from", "--to"), languages, strict=True)):
        spread = [pair[side] for pair in pairs[:: max(1, len(pairs) // (4 * _JUDGED_LINES))]]
        lines = sorted(spread, key=len)[-min(_JUDGED_LINES, (len(spread) + 1) // 2) :]
        others = Counter(detection.detect(line)[0].language for line in lines if detection.is_plainly_not(line, tag))
        for language, count in others.most_common(1):
            if 2 * count > len(lines):
                raise InvalidRequestError(
                    f"The {('source', 'reference')[side]} text seems to be in '{language}', but {flag} is {tag}. "
                    "Check the languages and the order of the files, or give --trust-languages."
                )


def _lines(text: str) -> list[str]:
    *lines, last = re.split(r"\r\n|[\r\n]", text)
    return [*lines, last] if last else lines


def _usable(pairs: Iterable[Pair], path: Path) -> list[Pair]:
    if not (
        found := [(source.strip(), target.strip()) for source, target in pairs if source.strip() and target.strip()]
    ):
        raise InvalidRequestError(f"The corpus {path} is empty: it has no text with a translation.")
    return found


def _tsv(text: str, languages: Pair) -> Iterator[Pair]:
    source_names, target_names = (
        {role, tag.lower(), name_of(tag).lower()} for role, tag in zip(("source", "target"), languages, strict=True)
    )
    order, are_all_quoted = 1, all(re.fullmatch(r'".*"\t".*"|\s*', line) for line in _lines(text))
    for number, line in enumerate(_lines(text), 1):
        source, *rest = (_unquoted(cell, are_all_quoted) for cell in line.split("\t"))
        if any(rest[1:]) or (source.strip() and not rest):
            raise InvalidRequestError(f"Line {number} is not a text, a tab and its translation.")
        if (
            number == 1
            and rest
            and {source.lower(), rest[0].lower()} <= source_names | target_names
            and source != rest[0]
        ):
            order = 1 if source.lower() in source_names else -1
        elif rest:
            first, second = [source, rest[0]][::order]
            yield first, second


def _unquoted(cell: str, are_all_quoted: bool) -> str:
    """As a spreadsheet saves a cell that has quotes in it, or every cell."""
    return (
        cell[1:-1].replace('""', '"')
        if (are_all_quoted or '""' in cell) and re.fullmatch(r'"(?:[^"]|"")*+"', cell)
        else cell
    )


def _po(text: str, languages: Pair) -> Iterator[Pair]:
    singular: int | None = 0  # the form for 1, which in Arabic is not the first
    for entry in po.entries_of(text):
        fields = entry.fields
        forms = [text for name, text in fields.items() if name.startswith("msgstr")]
        if entry.is_header:
            stated = re.search(r"(?m)^Language: *([\w-]+)", forms[0])
            _expect(stated[1] if stated else "", languages[1], "--to")
            samples = po.samples_of(forms[0]) or [1]
            singular = samples.index(1) if 1 in samples else None
        elif entry.flags and "fuzzy" in entry.flags[1]:
            continue
        elif "msgid_plural" not in fields:
            yield fields["msgid"], forms[0]
        else:
            yield from (
                [(fields["msgid"], forms[singular])] if singular is not None and singular < len(forms) - 1 else ()
            )
            yield fields["msgid_plural"], forms[-1]


def _tmx(text: str, languages: Pair) -> Iterator[Pair]:
    seen: set[str] = set()
    for unit in parse(text, "TMX").descendants("tu"):
        segments = {each.get("xml:lang") or each.get("lang"): each.child("seg") for each in unit.descendants("tuv")}
        seen.update(segments)
        source, target = (segments.get(_closest(segments, wanted)) for wanted in languages)
        if source and target:
            yield _words(source), _words(target)
    for wanted in languages:
        if seen and not any(_is(tag, wanted) for tag in seen):
            raise InvalidRequestError(f"It has no text in {wanted}, only in {', '.join(sorted(seen))[:200]}.")


def _xliff(text: str, languages: Pair) -> Iterator[Pair]:
    root = parse(text, "XLIFF")
    for file in root.descendants("file"):
        _expect(file.get("source-language") or root.get("srcLang"), languages[0], "--from")
        _expect(file.get("target-language") or root.get("trgLang"), languages[1], "--to")
        for unit in file.descendants("trans-unit", "segment"):
            source, target = unit.child("source"), unit.child("target")
            state = unit.get("state") or (target.get("state") if target else "")
            if source and target and not state.startswith(("new", "needs-", "initial")):
                yield _words(source), _words(target)


def _words(element: Element) -> str:
    def part(each: str | Element) -> str:
        if isinstance(each, str):
            return html.unescape(each)
        if each.local in _CODES:
            return f"{{{each.get('id') or each.get('x') or 0}}}"
        if each.local in _PAIRED_CODES:
            return ""
        return each.outer[len("<![CDATA[") : -len("]]>")] if each.outer.startswith("<![") else _words(each)

    return "".join(map(part, element.content()))


def _is(tag: str, wanted: str) -> bool:
    return bool(parse_tag(tag)) and same_language(tag, wanted)


def _closest(tags: Iterable[str], wanted: str) -> str:
    return max((tag for tag in tags if _is(tag, wanted)), key=lambda tag: str(parse_tag(tag)) == wanted, default="?")


def _expect(stated: str, wanted: str, flag: str) -> None:
    if parse_tag(stated) and not _is(stated, wanted):
        raise InvalidRequestError(f"It says that its language is {stated}, but {flag} is {wanted}.")


_READERS = {".tsv": _tsv, ".tmx": _tmx, ".po": _po, ".xlf": _xliff, ".xliff": _xliff}
