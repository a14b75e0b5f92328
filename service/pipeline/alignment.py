"""A second pass over a finished translation: its attention weights, and from those the links between words."""

from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from tolka.service.engine.engine import AttentionWeights
from tolka.service.engine.mailbox import Letter
from tolka.service.engine.scheduling.submission import Caller
from tolka.service.messages import Explanation, WordLink
from tolka.service.pipeline.routing import Hop
from tolka.service.pipeline.served_model import ServedModel
from tolka.service.text.words import UNSPACED, Range
from tolka.service.tokenizer import Span

_WORD = regex.compile(rf"[\w--[{UNSPACED}]]+|(?=\S)\X", regex.VERSION1)

Tokens = Sequence[Span]


async def explain(model: ServedModel, hop: Hop, caller: Caller, sentence: str, translation: str) -> Explanation:
    manifest, prefix, forced = model.bundle.manifest, hop.source_prefix, hop.target.target_prefix
    read = model.tokenizer.encode_with_offsets(sentence)
    written = model.tokenizer.encode_target_with_offsets(translation)
    # Spelt afresh, a translation can take a few tokens more than the model took to write it.
    del written[manifest.shape.max_target_tokens - len(forced) - 1 :]
    source = [*prefix, *(token for token, _, _ in read), manifest.tokens.end]
    target = [*forced, *(token for token, _, _ in written), manifest.tokens.end]
    inputs = [manifest.tokens.start, *target[:-1]]
    model.engine.inspect(model.bundle, source, inputs, caller, letter := Letter[AttentionWeights](model.mailbox))
    attention = await letter.future
    following = np.mean([attention.cross[layer, head] for layer, head in manifest.alignment_heads], axis=0)
    links = _link_words(sentence, read, translation, written, following[len(forced) : -1, len(prefix) : -1])
    source_tokens, target_tokens = (tuple(map(model.tokenizer.token_text, each)) for each in (source, target))
    return Explanation(
        sentence, translation, hop.source.tag, source_tokens, target_tokens, links, *attention, manifest.alignment_heads
    )


def _link_words(
    source: str, source_tokens: Tokens, target: str, target_tokens: Tokens, attention: NDArray[np.float32]
) -> tuple[WordLink, ...]:
    """Each target word with the source word that it looked at most. `attention` is (target, source)."""
    source_words, in_source_word = _words(source, source_tokens)
    target_words, in_target_word = _words(target, target_tokens)
    if not source_words:
        return ()
    # Attention that went to the prefix or the end token says nothing, so what is left counts in full.
    shares = attention / np.maximum(attention.sum(1, keepdims=True), 1e-9)
    votes = in_target_word.T @ shares @ in_source_word
    chosen = [source_words[int(best)] for best in votes.argmax(1)]
    return tuple(WordLink(*read, *written) for read, written in zip(chosen, target_words, strict=True))


def _words(text: str, tokens: Tokens) -> tuple[list[Range], NDArray[np.float32]]:
    """The words' ranges, and (tokens, words) with ones where they overlap."""
    words = [match.span() for match in _WORD.finditer(text)]
    word_ranges, token_ranges = np.array(words).reshape(1, -1, 2), np.array(tokens).reshape(-1, 1, 3)[..., 1:]
    overlap = (token_ranges[..., 0] < word_ranges[..., 1]) & (word_ranges[..., 0] < token_ranges[..., 1])
    return words, overlap.astype(np.float32)
