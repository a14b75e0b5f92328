"""Numbers, times and dates, read by each language's conventions, to tell whether a translation keeps their value.

A right translation must pass, so a source is read strictly and its translation generously. May import `rules`.
"""

from collections.abc import Iterator

from tolka.service.text.rules import LanguageRules, rules_for
from tolka.service.text.values import amounts, clock, dates
from tolka.service.text.values.conventions import conventions_of
from tolka.service.text.values.reading import Reading, Slip

__all__ = ["Slip", "cold", "slips", "warm_up"]

_warm: set[str] = set()


def cold(tags: set[str]) -> set[str]:
    """The languages whose conventions have yet to be loaded, which takes too long for an event loop."""
    return tags - _warm


def warm_up(tags: set[str]) -> None:
    for tag in tags:
        conventions_of(rules_for(tag))
    _warm.update(tags)


def slips(source: str, translation: str, reads: LanguageRules, writes: LanguageRules) -> Iterator[Slip]:
    """The expressions of `source` whose value did not come through."""
    if (conventions := conventions_of(reads)).may_hold_values(source):
        if any(rules.idioms and rules.idioms.search(text) for rules, text in ((reads, source), (writes, translation))):
            return
        given, written = Reading(source, conventions, True), Reading(translation, conventions_of(writes), False)
        for kind in (dates, clock, amounts):  # in this order, since each sets aside the numbers that it explains
            yield from kind.slips(given, written)
