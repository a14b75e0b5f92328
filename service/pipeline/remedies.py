"""What to do about a try that failed a check. The table at the end has them in order, and each is used once at most."""

from tolka.service.pipeline.tries import SOURCE_KEPT, Outcome, Remedy, Tries
from tolka.service.text.checks import LOSSES, LOST_NAMES, SHORTFALLS, UNUSABLE, UNUSUAL_LENGTHS, Check
from tolka.service.text.checks.attempt import Try
from tolka.service.text.checks.lengths import drops_a_sentence, is_too_long, is_too_short
from tolka.service.text.checks.values import changes_a_value, loses_a_name, loses_a_tagged_name, lost_amounts
from tolka.service.text.checks.wording import copies, invents, stays_untranslated
from tolka.service.text.chunks import SPANS, raw_of, text_of
from tolka.service.text.document import Document
from tolka.service.text.protect import capitals
from tolka.service.text.protect.spans import Protected
from tolka.service.text.protect.standins import OTHER_NAMES, USUAL_NAMES
from tolka.service.text.restore.tidying import QUOTES
from tolka.service.text.split.boundaries import clause_start
from tolka.service.text.split.sentences import Sentence

_SHORTEST_TO_HALVE = 40  # characters


def _has_clauses(kept: Try) -> bool:
    return clause_start(kept.source, kept.sentence.context.source) is not None


async def search_wider(kept: Try, faults: set[Check], tries: Tries) -> Try | None:
    is_long = len(kept.source) >= _SHORTEST_TO_HALVE
    if invents in faults and (kept.sentence.is_fragment or (is_long and _has_clauses(kept))):
        return None  # it is costly, and helps clauses less than parting them does
    other = await tries.ask(kept.sentence, kept.source, another_way=True)
    return None if invents in faults and copies(other) else other  # a copy is a wider search's easy way out


async def capitalise(kept: Try, faults: set[Check], tries: Tries) -> Try | None:
    source = capitals.upper(kept.source, [(0, 1)], kept.sentence.context.source)
    return await tries.ask(kept.sentence, source, kept.another_way) if kept.source[0].islower() else None


async def punctuate(kept: Try, faults: set[Check], tries: Tries) -> Try | None:
    """Models have learned to leave titles as they are, and take a few words with no full stop for one."""
    context, source = kept.sentence.context, f"{kept.source}."
    is_prose = kept.source[-1].isalpha() and not context.source.common_words.isdisjoint(kept.source.split())
    if not is_prose or context.vocabulary.count_tokens(source) > context.vocabulary.max_tokens:
        return None
    other = await tries.ask(kept.sentence, source, kept.another_way)
    return None if copies(other) else other._replace(text=other.text.removesuffix("."))


async def leave_out_the_quote(kept: Try, faults: set[Check], tries: Tries) -> Document | None:
    """Models have learned to leave some quotations as they are."""
    return kept.sentence.cut(1) if kept.source[0] in QUOTES else None


async def halve(kept: Try, faults: set[Check], tries: Tries) -> Document | None:
    may_be_short = kept.sentence.is_fragment or not faults & UNUSABLE
    is_long = len(kept.source) >= _SHORTEST_TO_HALVE
    return kept.sentence.cut() if is_long or (may_be_short and _has_clauses(kept)) else None


async def keep_the_source(kept: Try, faults: set[Check], tries: Tries) -> Outcome:
    return (await tries.join(raw_of(kept.sentence.chunks))).with_warning(SOURCE_KEPT)


async def restate_the_values(kept: Try, faults: set[Check], tries: Tries) -> Try | None:
    """`Tuesday` for `Tue` and `23:30` for `11:30 p.m.` read better than a stand-in, around which a model must guess."""
    plainer = [Protected(start, end, replacement=text) for start, end, _, text in changes_a_value(kept) if text]
    sentence = kept.sentence.rewording(plainer)
    is_new = sentence.masked.text != kept.sentence.masked.text and sentence.fits()
    return await tries.ask(sentence, sentence.masked.text, kept.another_way) if is_new else None


def _with_values_protected(kept: Try) -> Sentence:
    escape = kept.sentence.context.escape
    lost = (Protected(start, end, replacement=text and escape(text)) for start, end, text, _ in lost_amounts(kept))
    return kept.sentence.protecting(lost, OTHER_NAMES)


async def use_other_stand_ins(kept: Try, faults: set[Check], tries: Tries) -> Try | None:
    """Lost amounts get one too."""
    sentence = _with_values_protected(kept)
    return await tries.ask(sentence, sentence.masked.text, kept.another_way, kept.source) if sentence.fits() else None


async def part_the_clauses(kept: Try, faults: set[Check], tries: Tries) -> Document | None:
    """A long sentence is halved even with no clauses: a cut at a span may leave words that cannot stand alone."""
    text = text_of(kept.sentence.chunks)
    is_long = len(text) >= 2 * _SHORTEST_TO_HALVE
    return kept.sentence.cut() if is_long or clause_start(text, kept.sentence.context.source) else None


async def go_around_the_spans(kept: Try, faults: set[Check], tries: Tries) -> Document:
    """It reads less well, but cannot lose one."""
    sentence = _with_values_protected(kept)
    return sentence.around(SPANS) if sentence.masked.stand_ins else raw_of(sentence.chunks)


async def protect_the_names(kept: Try, faults: set[Check], tries: Tries) -> Document | None:
    """Of those in tags, only the ones for which the model, shown them alone, has no other word."""
    text = text_of(kept.sentence.chunks)
    names = loses_a_name(kept) + [
        (start, end)
        for start, end in loses_a_tagged_name(kept)
        if (name := text[start:end]) != text and (await tries.model.translate(name)).text.strip(" .") == name
    ]
    sentence = kept.sentence.protecting((Protected(*each) for each in names), USUAL_NAMES)
    return ([sentence] if sentence.fits() else sentence.cut()) if names else None


async def halve_if_longer(kept: Try, faults: set[Check], tries: Tries) -> Outcome | None:
    offset = next(iter(drops_a_sentence(kept)), None)
    if len(kept.source) < _SHORTEST_TO_HALVE and not offset:
        return None
    whole, halves = await tries.finish(kept, faults), await tries.join(kept.sentence.cut(offset))
    enough = len(halves.text) > len(whole.text) and not is_too_short(kept._replace(text=halves.text))
    return halves if enough and not halves.warnings else whole


_NO_BETTER = UNUSABLE | LOSSES | UNUSUAL_LENGTHS | {stays_untranslated}

REMEDIES = (
    Remedy(search_wider, after=UNUSABLE | {is_too_long}, unless=UNUSABLE),
    Remedy(capitalise, after={stays_untranslated}, unless=UNUSABLE | {copies}),
    Remedy(punctuate, after={copies}, unless=UNUSABLE | UNUSUAL_LENGTHS | {stays_untranslated}),
    Remedy(leave_out_the_quote, after={stays_untranslated, copies}),
    Remedy(halve, after=UNUSABLE | {stays_untranslated}),
    Remedy(keep_the_source, after=UNUSABLE | {stays_untranslated}),
    Remedy(restate_the_values, after={changes_a_value}, unless=_NO_BETTER),
    Remedy(use_other_stand_ins, after=LOSSES, unless=_NO_BETTER),
    Remedy(part_the_clauses, after=LOSSES),
    Remedy(go_around_the_spans, after=LOSSES),
    Remedy(protect_the_names, after=LOST_NAMES),
    Remedy(halve_if_longer, after=SHORTFALLS),
)
