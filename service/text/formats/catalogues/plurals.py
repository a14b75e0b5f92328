"""A message with plural forms gets those of the target language, by CLDR."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from tolka.service.text.formats.splicing import Edit, spliced
from tolka.service.text.rules import rules_for
from tolka.service.text.values.conventions import conventions_of

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
SAMPLES = (*range(1, 102), 0)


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


def plural_edits(text: str, forms: Mapping[str, Form], separator: str, tag: str) -> Iterator[Edit]:
    """A new form is made from `other`. `zero` stays in any language, since programs use it for none at all."""
    samples, other = plural_samples(tag or "en"), forms["other"]
    for name, sample in samples.items():
        if name not in forms:
            renamed = Edit(other.name_start, other.name_start + len("other"), [name])
            entry = spliced(text, [renamed, other.translate(sample)], other.start, other.end)
            yield Edit(other.start, other.start, [*entry, separator])
    for name, form in forms.items():
        if name in samples or name == "zero" or not text.startswith(separator, form.end) or form.start > other.start:
            yield form.translate(samples.get(name))
        else:
            yield Edit(form.start, form.end + len(separator), [])
