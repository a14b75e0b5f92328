"""gettext's .po and .pot. An entry with no translation gets one, and is marked fuzzy."""

import codecs
import gettext
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from babel.messages.plurals import PLURALS, get_plural
from babel.plural import to_gettext

from tolka.service.errors import InvalidRequestError
from tolka.service.text.document import Document
from tolka.service.text.formats.catalogues.message import Messages
from tolka.service.text.formats.catalogues.mnemonics import unmarked, uses_mnemonics
from tolka.service.text.formats.catalogues.plurals import LARGE_ONE, SAMPLES, needs_the_count
from tolka.service.text.formats.splicing import Edit, line_at, line_end_of, malformed, spliced
from tolka.service.text.rules import rules_for
from tolka.service.text.units import Splitter
from tolka.service.text.values.conventions import conventions_of
from tolka.service.text.words import primary_language

_STRING = r'"(?:[^"\\\n]|\\[ntr"\\abfv0-7]|\\x[0-9a-fA-F]{2})*+"'
_TOKEN = re.compile(rf"\s*+(?:(#[^\r\n]*+)|(msgctxt|msgid_plural|msgid|msgstr(?:\[\d\])?)((?:\s*+{_STRING})++)|(\S))")
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-6])\s*;\s*plural\s*=([^;]{1,500})")
_ESCAPES = {code: f"\\{code:03o}" for code in range(32)} | str.maketrans(
    {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}
)


@dataclass
class Entry:
    start: int = -1  # of its first keyword, or of the comment that gives its previous text
    flags: re.Match[str] | None = None
    fields: dict[str, str] = field(default_factory=dict)
    translation_start: int = -1
    end: int = -1

    @property
    def is_translated(self) -> bool:
        return any(text for name, text in self.fields.items() if name.startswith("msgstr"))

    @property
    def is_header(self) -> bool:
        return not self.fields["msgid"] and "msgctxt" not in self.fields


def read(text: str, splitter: Splitter) -> Document:
    entries, messages, newline = list(entries_of(text)), Messages(splitter), line_end_of(text)
    header = next((each for each in entries if each.is_header), None)
    entries = [each for each in entries if each is not header]
    lines = header.fields.get("msgstr", "").splitlines() if header else []
    stated = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    tag, language = splitter.target_tag or "en", stated.get("Language", "").partition("@")[0]
    is_begun = any(each.is_translated for each in entries)
    if is_begun and splitter.target_tag and primary_language(language or tag) != primary_language(tag):
        raise InvalidRequestError(f"The catalogue has translations into {language[:16]!r}. Give its .pot file instead.")
    is_its_own = primary_language(language) == primary_language(tag)
    wanted = {
        "Language": stated["Language"] if is_its_own else tag.replace("-", "_"),
        "Content-Type": "text/plain; charset=UTF-8",
        "Plural-Forms": stated.get("Plural-Forms", "") if is_begun or is_its_own else "",
    }
    samples = samples_of(wanted["Plural-Forms"])
    if not samples:
        wanted["Plural-Forms"] = _plural_forms(tag)
        samples = samples_of(wanted["Plural-Forms"])
    edits = [] if wanted.items() <= stated.items() else [_header(header, stated | wanted, newline)]
    marks = uses_mnemonics(entry.fields["msgid"] for entry in entries)
    for entry in entries:
        if not entry.is_translated:
            edits += [*_as_fuzzy(entry, newline), _translation(entry, messages, samples, marks, newline)]
    return spliced(text, edits)


def entries_of(text: str) -> Iterator[Entry]:
    entry = Entry()
    for token in _TOKEN.finditer(text):
        comment, keyword, strings, stray = token.groups()
        if entry.end >= 0 and not (keyword or "").startswith("msgstr["):
            yield entry
            entry = Entry()
        if comment:
            entry = Entry() if comment.startswith("#~") else entry
            entry.flags = token if comment.startswith("#,") else entry.flags
            entry.start = token.start(1) if comment.startswith("#|") and entry.start < 0 else entry.start
            continue
        if stray or keyword in entry.fields or ("msgid" in entry.fields) == (keyword in ("msgid", "msgctxt")):
            raise malformed("catalogue", line_at(text, token.end(4 if stray else 2)), "this is no part of an entry")
        entry.start = token.start(2) if entry.start < 0 else entry.start
        written = "".join(each[1:-1] for each in re.findall(_STRING, strings))
        entry.fields[keyword] = codecs.escape_decode(written.encode())[0].decode(errors="replace")
        if keyword.startswith("msgstr"):
            entry.translation_start = token.start(2) if entry.end < 0 else entry.translation_start
            entry.end = token.end()
    if entry.fields and entry.end < 0:
        raise malformed("catalogue", line_at(text, entry.start), "this entry has no msgstr")
    if entry.fields:
        yield entry


def _plural_forms(tag: str) -> str:
    """gettext's customary rule, which leaves out CLDR's forms for fractions and millions; else CLDR's own."""
    conventions = conventions_of(rules_for(tag))
    if conventions.locale.language in PLURALS or not conventions.is_known:
        return get_plural(conventions.locale).plural_forms
    rule = conventions.locale.plural_form
    return to_gettext(rule) if rule.tags else "nplurals=1; plural=0;"


def samples_of(plural_forms: str) -> list[int | None]:
    """A number for each form. Empty if this is no rule."""
    if not (rule := _PLURAL_FORMS.search(plural_forms)):
        return []
    try:
        form_of: Callable[[int], int] = gettext.c2py(rule[2])
        numbers = SAMPLES[rule[1] == "1" :]
        return [next((n for n in numbers if form_of(n) == form), None) for form in range(int(rule[1]))]
    except (ValueError, ZeroDivisionError):
        return []


def _header(header: Entry | None, fields: dict[str, str], newline: str) -> Edit:
    written = "msgstr " + _quoted("".join(f"{name}: {value}\n" for name, value in fields.items() if name), newline)
    if header:
        return Edit(header.translation_start, header.end, [written])
    return Edit(0, 0, [f'msgid ""{newline}{written}{newline}{newline}'])


def _as_fuzzy(entry: Entry, newline: str) -> list[Edit]:
    if not entry.flags:
        return [Edit(entry.start, entry.start, [f"#, fuzzy{newline}"])]
    after_mark = entry.flags.start(1) + len("#,")
    return [] if "fuzzy" in entry.flags[1] else [Edit(after_mark, after_mark, [" fuzzy,"])]


def _translation(entry: Entry, messages: Messages, samples: list[int | None], marks: bool, newline: str) -> Edit:
    def translated(source: str, messages: Messages) -> Document:
        text, marked = unmarked(source) if marks else (source, str)
        return messages.translated(text, lambda translation: _quoted(marked(translation), newline))

    singular, plural = entry.fields["msgid"], entry.fields.get("msgid_plural")
    parts: Document = ["msgstr ", *translated(singular, messages)] if plural is None else []
    for form, sample in enumerate(samples if plural is not None else ()):
        sample = LARGE_ONE if sample == 1 and needs_the_count(messages.target_tag, singular, plural or "") else sample
        source = singular if sample == 1 or plural is None else plural
        parts += [f"{newline * bool(form)}msgstr[{form}] ", *translated(source, messages.counting(sample, source))]
    return Edit(entry.translation_start, entry.end, parts)


def _quoted(text: str, newline: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    return newline.join(f'"{line.translate(_ESCAPES)}"' for line in (lines if len(lines) == 1 else ["", *lines]))
