"""Text <-> token ids. SentencePiece cuts text into pieces, and the model's own table numbers them.

The two are kept apart because most families number pieces differently from their SentencePiece model.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from tolka.service.manifest import damaged
from tolka.service.messages import UNKNOWN

TOKENS_FILE = "tokens.json"
SOURCE_FILE = "source.spm"
TARGET_FILE = "target.spm"

WORD_START = "▁"
_BYTE_RUN = re.compile(r"(?:<0x[0-9A-F]{2}>)+")
_REMEMBERED_CHARACTERS = 8192
_JOINERS = "\u200c\u200d"  # they shape the letters around them, and models have learned to read without them
_MEANINGFUL_FORMS = ("<super>", "<sub>", "<fraction>", "<circle>", "<square>", "<font>")  # 10² is not 102

Span = tuple[int, int, int]
"""A token's id, and the half-open range of code points that it covers."""


class Tokenizer:
    """Never changes once made, so threads may share it."""

    def __init__(
        self, tokens: Sequence[str], special: Iterable[int], unknown: int, source: bytes, target: bytes | None = None
    ) -> None:
        """`tokens` holds the piece of each model id. `source` and `target` are serialised SentencePiece models."""
        self._tokens = tuple(tokens)
        self._unknown = unknown
        self._special = frozenset(special) | {unknown}
        # Leaving special tokens out is what keeps a user's text from ever becoming one.
        self._ids = {piece: token for token, piece in enumerate(self._tokens) if token not in self._special}
        self._written = ["" if token in self._special else piece for token, piece in enumerate(self._tokens)]
        self._written[unknown] = UNKNOWN
        self._source = SentencePieceProcessor.from_proto(source)
        self._target = self._source if target in (None, source) else SentencePieceProcessor.from_proto(target)
        self._by_piece = self._number(self._source.id_to_piece(list(range(self._source.vocab_size()))))
        self._unknown_piece = self._source.unk_id()
        self._has_bytes = "<0x00>" in self._ids
        self.can_spell = lru_cache(_REMEMBERED_CHARACTERS)(self._is_read)
        self.can_write = lru_cache(_REMEMBERED_CHARACTERS)(self._is_written)

    @classmethod
    def from_sentencepiece(cls, model: bytes) -> Self:
        """For a model of your own, which numbers tokens as its SentencePiece model does."""
        cutter = SentencePieceProcessor.from_proto(model)
        ids = range(cutter.vocab_size())
        return cls([cutter.id_to_piece(i) for i in ids], filter(cutter.is_control, ids), cutter.unk_id(), model)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            table = json.loads((folder / TOKENS_FILE).read_bytes())
            source = (folder / SOURCE_FILE).read_bytes()
            target = (folder / TARGET_FILE).read_bytes() if table["separate_target"] else None
            return cls(table["tokens"], table["special"], table["unknown"], source, target)
        except OSError as error:
            raise damaged(folder, f"{Path(error.filename).name}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, RuntimeError) as error:
            raise damaged(folder, "its tokenizer cannot be read") from error

    def save(self, folder: Path) -> None:
        separate_target = self._target is not self._source
        table = {
            "unknown": self._unknown,
            "separate_target": separate_target,
            "special": sorted(self._special),
            "tokens": self._tokens,
        }
        (folder / TOKENS_FILE).write_text(json.dumps(table, ensure_ascii=False), encoding="utf-8")
        (folder / SOURCE_FILE).write_bytes(self._source.serialized_model_proto())
        if separate_target:
            (folder / TARGET_FILE).write_bytes(self._target.serialized_model_proto())

    def __len__(self) -> int:
        return len(self._tokens)

    def special_tokens(self) -> dict[str, int]:
        """The tokens that no text turns into, such as `</s>` and language codes, with their ids."""
        return {self._tokens[token]: token for token in sorted(self._special) if self._tokens[token]}

    def encode(self, text: str) -> list[int]:
        """The ids of source text, with no special token added."""
        cut = self._source.encode(text := _well_formed(text))
        if self._unknown_piece in cut:  # the model's table may know what SentencePiece's does not
            return self._number(self._source.encode(text, return_type=str))
        return list(map(self._by_piece.__getitem__, cut))

    def encode_with_offsets(self, text: str) -> list[Span]:
        return self._spans(self._source, text)

    def encode_target_with_offsets(self, text: str) -> list[Span]:
        return self._spans(self._target, text)

    def decode(self, ids: Iterable[int]) -> str:
        """The text of these ids. The unknown token becomes U+FFFD, and the other special ones are dropped."""
        written, size = self._written, len(self._written)
        text = "".join([written[i] for i in ids if i < size])
        if self._has_bytes:
            text = _BYTE_RUN.sub(_join_bytes, text)
        # A dropped token can leave two word starts side by side.
        return " ".join(filter(None, text.split(WORD_START)))

    def token_text(self, token: int) -> str:
        """A label for one token. `▁` marks the start of a word."""
        return (self._tokens[token] if token < len(self._tokens) else "") or f"<unused {token}>"

    def unigram_weights(self) -> NDArray[np.float64]:
        """How likely each id is in source text. The weights sum to 1, and special tokens have none."""
        cutter = self._source
        pieces = [i for i in range(cutter.vocab_size()) if cutter.id_to_piece(i) in self._ids and not cutter.is_byte(i)]
        scores = np.array([cutter.get_score(i) for i in pieces], np.float64)
        if np.array_equal(scores, scores.round()):  # BPE: minus the rank of the merge, and not a log-probability
            likelihoods = 1 / (1 + np.argsort(np.argsort(-scores, kind="stable")))
        else:
            likelihoods = np.where(scores < 0, np.exp(scores), 0)  # a piece that was added, not learned, scores 0
        weights = np.zeros(len(self._tokens))
        weights[self._number(cutter.id_to_piece(i) for i in pieces)] = likelihoods / likelihoods.sum()
        return weights

    def _number(self, pieces: Iterable[str]) -> list[int]:
        return list(map(self._ids.get, pieces, repeat(self._unknown)))

    def _spans(self, cutter: SentencePieceProcessor, text: str) -> list[Span]:
        cut = cutter.encode(_well_formed(text), return_type="offset_mapping")
        tokens = self._number(cut["pieces"])
        return [(token, start, end) for token, (start, end) in zip(tokens, cut["offsets"], strict=True)]

    def _is_read(self, character: str) -> bool:
        """Whether the model reads this character: as it is, or in a normal form that means the same."""
        if self._is_written(character):
            return True
        tokens = self.encode(character)
        if character == UNKNOWN or self._unknown in tokens:
            return False
        if not (read := self.decode(tokens)):
            return character in _JOINERS
        form = unicodedata.decomposition(character)
        return bool(form) and (not form.startswith(_MEANINGFUL_FORMS) or character in "ªº") and read != "..."

    def _is_written(self, character: str) -> bool:
        """Whether the model can both read this character and write it back unchanged."""
        # Alone, a space would be trimmed. Doubled ones are merged, so a space needs a case of its own.
        if character == " ":
            return True
        return character != UNKNOWN and all(
            self.decode(token for token, _, _ in self._spans(cutter, character)) == character
            for cutter in (self._source, self._target)
        )


def _well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which SentencePiece refuses. Offsets stay as they were."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _join_bytes(run: re.Match[str]) -> str:
    return bytes.fromhex(run[0].replace("<0x", "").replace(">", "")).decode(errors="ignore")
