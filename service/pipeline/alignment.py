"""Attention between tokens -> links between words."""

from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from tolka.service.messages import WordLink

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[\w--[{_UNSPACED}]]+|(?=\S)\X", regex.VERSION1)

Tokens = Sequence[tuple[int, int, int]]  # id, start, end


def link_words(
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


def _words(text: str, tokens: Tokens) -> tuple[list[tuple[int, int]], NDArray[np.float32]]:
    """The words' ranges, and (tokens, words) with ones where they overlap."""
    words = [match.span() for match in _WORD.finditer(text)]
    word_ranges, token_ranges = np.array(words).reshape(1, -1, 2), np.array(tokens).reshape(-1, 1, 3)[..., 1:]
    overlap = (token_ranges[..., 0] < word_ranges[..., 1]) & (word_ranges[..., 0] < token_ranges[..., 1])
    return words, overlap.astype(np.float32)
