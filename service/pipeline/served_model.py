"""A loaded model, as the text layer sees it: sentences in, sentences out."""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.engine import Engine
from tolka.service.engine.scheduling.search import Hypothesis, Query
from tolka.service.engine.scheduling.submission import Caller
from tolka.service.messages import Explanation, WordLink
from tolka.service.pipeline.admission import Ticket
from tolka.service.pipeline.alignment import link_words
from tolka.service.pipeline.routing import Hop
from tolka.service.pipeline.sentence_cache import Candidate, Candidates, Key, SentenceCache
from tolka.service.text.document import Output
from tolka.service.tokenizer import Tokenizer

_RETRY_BEAM_SIZE = 4
_LENGTH_FACTOR, _LENGTH_MARGIN = 2, 32  # a translation longer than this, in tokens, is a runaway
# How sure a model is of a sound translation depends on its training. Doubt is calibrated for these families only.
_CALIBRATED = frozenset({"t5"})
# A score, and the fewest tokens that it takes: a word or two may be unlikely just for having synonyms.
_DOUBT, _DOUBT_AFTER_SEARCH = (-0.95, 8), (-0.8, 6)  # detours and beams find likelier inventions too


def _is_doubtful(found: Hypothesis, beam_size: int) -> bool:
    score, tokens = _DOUBT_AFTER_SEARCH if found.strayed or beam_size > 1 else _DOUBT
    # What is said twice is likely the second time, and would hide the doubt.
    repeated = len(found.tokens[1:]) - len(set(pairwise(found.tokens)))
    return len(found.tokens) >= tokens and found.score < score * (1 - repeated / (len(found.tokens) + 1))


@dataclass(frozen=True)
class ServedModel:
    bundle: Bundle
    tokenizer: Tokenizer
    engine: Engine
    cache: SentenceCache

    @property
    def max_tokens(self) -> int:
        """Half of what fits, which leaves room for a longer translation."""
        shape = self.bundle.manifest.shape
        return min(shape.max_source_tokens, shape.max_target_tokens) // 2

    @property
    def shows_doubt(self) -> bool:
        return self.bundle.manifest.origin.family in _CALIBRATED

    def candidate(self, beam_size: int, found: Hypothesis) -> Candidate:
        doubtful = self.shows_doubt and _is_doubtful(found, beam_size)
        return Candidate(self.tokenizer.decode(found.tokens), found.score, found.complete, doubtful)

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.encode(text))

    def can_spell(self, character: str) -> bool:
        return self.tokenizer.can_spell(character)


class Task(NamedTuple):
    """What one request asks of one model."""

    model: ServedModel
    hop: Hop
    beam_size: int
    caller: Caller
    ticket: Ticket
    # Splitting has tokenised each sentence. SentencePiece lets go of the interpreter's lock, so to do it again on the
    # event loop would feed the workers one sentence at a time.
    tokenised: dict[str, list[int]]

    @property
    def prefix(self) -> tuple[int, ...]:
        return self.hop.target.source_prefix + self.hop.source.source_prefix

    async def search(self, sentence: str, another_way: bool = False, follow_up: bool = False) -> Candidates:
        hop, beam_size = self.hop, max(self.beam_size, _RETRY_BEAM_SIZE) if another_way else self.beam_size
        key = Key(sentence, (hop.model, hop.source.tag, hop.target.tag, beam_size, another_way))
        search = partial(self._search, sentence, beam_size, another_way, follow_up)
        return await self.model.cache.get(key, self.caller.short, search)

    async def _search(self, sentence: str, beam_size: int, avoid_repeats: bool, follow_up: bool) -> Candidates:
        model, manifest = self.model, self.model.bundle.manifest
        tokens = self.tokenised.pop(sentence, None) or model.tokenizer.encode(sentence)
        source = (*self.prefix, *tokens, manifest.tokens.end)
        max_tokens = min(manifest.shape.max_target_tokens, _LENGTH_FACTOR * len(source) + _LENGTH_MARGIN)
        query = Query(source, max_tokens, beam_size, self.hop.target.target_prefix, avoid_repeats, model.shows_doubt)
        found = await asyncio.wrap_future(model.engine.submit(model.bundle, query, self.caller, follow_up))
        self.ticket.count_search(sentence, beam_size)
        return tuple(model.candidate(beam_size, each) for each in found)

    async def explain(self, sentence: str, translation: str) -> Explanation:
        model, manifest, forced = self.model, self.model.bundle.manifest, self.hop.target.target_prefix
        read = model.tokenizer.encode_with_offsets(sentence)
        written = model.tokenizer.encode_target_with_offsets(translation)
        # Spelt afresh, a translation can take a few tokens more than the model took to write it.
        del written[manifest.shape.max_target_tokens - len(forced) - 1 :]
        source = [*self.prefix, *(token for token, _, _ in read), manifest.tokens.end]
        target = [*forced, *(token for token, _, _ in written), manifest.tokens.end]
        attention = await asyncio.wrap_future(
            model.engine.inspect(model.bundle, source, [manifest.tokens.start, *target[:-1]], self.caller)
        )
        following = np.mean([attention.cross[layer, head] for layer, head in manifest.alignment_heads], axis=0)
        return Explanation(
            source=sentence,
            translation=translation,
            source_language=self.hop.source.tag,
            source_tokens=tuple(map(model.tokenizer.token_text, source)),
            target_tokens=tuple(map(model.tokenizer.token_text, target)),
            alignment=link_words(
                sentence, read, translation, written, following[len(forced) : -1, len(self.prefix) : -1]
            ),
            encoder_attention=attention.encoder,
            decoder_attention=attention.decoder,
            cross_attention=attention.cross,
        )


@dataclass(slots=True)
class Reading:
    """The model that one segment is given. Asked again at another `rank`, it answers from the same searches."""

    task: Task
    rank: int = 0
    scores: list[float] = field(default_factory=list)
    searched: dict[tuple[str, bool], Candidates] = field(default_factory=dict)

    @property
    def max_tokens(self) -> int:
        return self.task.model.max_tokens

    def count_tokens(self, text: str) -> int:
        self.task.ticket.stop_if_abandoned()  # splitting asks this of every sentence
        tokens = self.task.tokenised[text] = self.task.model.tokenizer.encode(text)
        return len(tokens)

    def can_spell(self, character: str) -> bool:
        return self.task.model.can_spell(character)

    async def translate(self, sentence: str, *, another_way: bool = False) -> Output:
        if (sentence, another_way) not in self.searched:
            self.searched[sentence, another_way] = await self.task.search(sentence, another_way, bool(self.searched))
        found = self.searched[sentence, another_way]
        chosen = found[min(self.rank, len(found) - 1)]
        self.scores.append(chosen.score)
        return Output(chosen.text, chosen.complete, found[0].doubtful)

    async def align(self, sentence: str, translation: str) -> tuple[WordLink, ...]:
        return (await self.task.explain(sentence, translation)).alignment
