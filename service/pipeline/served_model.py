"""A loaded model: a sentence's tokens go to the engine, and its hypotheses come back as text."""

import asyncio
from collections.abc import Sequence

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.engine import Engine
from tolka.service.engine.mailbox import Letter, Mailbox
from tolka.service.engine.scheduling.search import Hypothesis, Query
from tolka.service.engine.scheduling.submission import Caller
from tolka.service.pipeline.pacer import Pacer
from tolka.service.pipeline.routing import Hop
from tolka.service.quirks import quirks_of
from tolka.service.text.checks.attempt import Output
from tolka.service.text.rules import LanguageRules, rules_for
from tolka.service.tokenizer import Tokenizer

_LENGTH_FACTOR, _LENGTH_MARGIN = 2, 32  # a translation longer than this, in tokens, is a runaway
_WARINESS = 1.1


class ServedModel:
    def __init__(self, bundle: Bundle, tokenizer: Tokenizer, engine: Engine) -> None:
        self.bundle, self.tokenizer, self.engine, self.mailbox = bundle, tokenizer, engine, Mailbox()
        self.pacer = Pacer()
        self._quirks = quirks_of(bundle.manifest.origin.family)
        shape = bundle.manifest.shape
        self.max_tokens = min(shape.max_source_tokens, shape.max_target_tokens) // 2  # leaves room for a longer target

    def search(
        self, tokens: Sequence[int], hop: Hop, beam_size: int, avoid_repeats: bool, caller: Caller, follow_up: bool
    ) -> asyncio.Future[list[Hypothesis]]:
        """Best first."""
        manifest = self.bundle.manifest
        source = (*hop.source_prefix, *tokens, manifest.tokens.end)
        max_tokens = min(manifest.shape.max_target_tokens, _LENGTH_FACTOR * len(source) + _LENGTH_MARGIN)
        query = Query(source, max_tokens, beam_size, hop.target.target_prefix, avoid_repeats, self._quirks.detours)
        letter: Letter[list[Hypothesis]] = Letter(self.mailbox)
        self.engine.submit(self.bundle, query, caller, letter, follow_up)
        return letter.future

    def outputs(
        self, found: Sequence[Hypothesis], sentence: str, tokens: Sequence[int], hop: Hop, beam_size: int
    ) -> list[Output]:
        """`tokens` are the sentence's."""
        rules, outputs = rules_for(hop.target.tag), []
        for written, score, complete, strayed in found:
            least = self._quirks.least_sure_score(written, after_search=strayed or beam_size > 1)
            text = self._write(written, sentence, tokens, rules)
            outputs.append(Output(text, complete, score < least, score, score * _WARINESS < least))
        return outputs

    def _write(self, tokens: Sequence[int], sentence: str, source: Sequence[int], rules: LanguageRules) -> str:
        """With what the tokenizer's normal form has lost put back."""
        text = self.tokenizer.decode(tokens)
        if not sentence.isascii() and text == self.tokenizer.decode(source):
            return sentence
        for character, place in rules.spellings:
            text = text if self.tokenizer.can_write(character) else place.sub(character, text)
        return self._quirks.fill_gaps(text, rules.code)
