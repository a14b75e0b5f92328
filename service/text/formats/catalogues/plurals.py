"""A message with plural forms gets those of the target language, by CLDR."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from tolka.service.text.document import Document
from tolka.service.text.formats.splicing import Edit, spliced
from tolka.service.text.rules import rules_for
from tolka.service.text.values.conventions import conventions_of

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
SAMPLES = (*range(1, 102), 0)
LARGE_ONE = 21
COUNT = re.compile(
    r"\{\{\s*count\s*\}\}|%?\{(?:count|n|num|number)\}|%(?:\d\$|\(\w+\))?l{0,2}[diu]|%\((?:count|n|num)\)s"
)


class Form(NamedTuple):
    """One form's entry in a file."""

    start: int
    end: int
    name_start: int  # of its category
    translate: Callable[[int | None], Edit]  # its value, given a number of its category


@lru_cache(256)
def plural_samples(tag: str) -> dict[str, int | None]:
    """The language's categories, each with a small whole number that is in it, if there is one."""
    conventions = conventions_of(rules_for(tag))
    rule = conventions.locale.plural_form
    names = rule.tags | {"other"} if conventions.is_known else {"one", "other"}
    samples = {
        name: next((n for n in SAMPLES if rule(n) == name and (n > 1 or name != "other")), None) for name in names
    }
    return {name: samples[name] for name in CATEGORIES if name in samples}


def needs_the_count(tag: str, one: str, other: str, count: re.Pattern[str] = COUNT) -> bool:
    """Russian's form `one` also serves 21, so it cannot be made from `a file`, but only from `# files`."""
    is_lacking = bool(count.search(other)) and not count.search(one)
    return is_lacking and conventions_of(rules_for(tag or "en")).locale.plural_form(LARGE_ONE) == "one"


def plural_edits(text: str, forms: Mapping[str, Form], separator: str, tag: str) -> Iterator[Edit]:
    """A new form is made from `other`. `zero` stays in any language, since programs use it for none at all."""
    samples, other = plural_samples(tag or "en"), forms["other"]

    def made(name: str, sample: int | None) -> Document:
        renamed = Edit(other.name_start, other.name_start + len("other"), [name])
        return spliced(text, [renamed, other.translate(sample)], other.start, other.end)

    for name, sample in samples.items():
        if name not in forms:
            yield Edit(other.start, other.start, [*made(name, sample), separator])
    for name, form in forms.items():
        if name == "one" and needs_the_count(tag, text[form.start : form.end], text[other.start : other.end]):
            yield Edit(form.start, form.end, made(name, LARGE_ONE))
        elif name in samples or name == "zero" or not text.startswith(separator, form.end) or form.start > other.start:
            yield form.translate(samples.get(name))
        else:
            yield Edit(form.start, form.end + len(separator), [])
