"""From pairs of texts to what a model is to learn: sentences as a server would show them to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tolka.model.checkpoint import MAX_TOKENS, Checkpoint
from tolka.model.training.batches import Example
from tolka.service.pipeline.routing import Hop
from tolka.service.text.chunks import TAGS, literal, text_of
from tolka.service.text.document import Document, Group, Segment
from tolka.service.text.formats import Format
from tolka.service.text.restore.offsets import source_of
from tolka.service.text.split.folding import fold
from tolka.service.text.split.passages import SentenceSplitter
from tolka.service.text.split.sentences import Sentence
from tolka.teaching.corpus import Pair


@dataclass
class _Vocabulary:
    checkpoint: Checkpoint

    def __post_init__(self) -> None:
        self.max_tokens = self.checkpoint.max_tokens // 2
        self.can_spell = self.checkpoint.tokenizer.can_spell

    def count_tokens(self, text: str) -> int:
        return len(self.checkpoint.tokenizer.encode(text))


class _AnyText:
    """For finding a translation's sentences, whatever their letters and length."""

    max_tokens, can_spell = MAX_TOKENS, bool

    def count_tokens(self, text: str) -> int:
        return 0


def examples_of(pairs: Sequence[Pair], checkpoint: Checkpoint, hop: Hop) -> list[list[Example]]:
    """For each pair. One has none if its sides differ in their sentences or their protected spans."""
    vocabulary, tokenizer, tokens = _Vocabulary(checkpoint), checkpoint.tokenizer, checkpoint.tokens
    splitter, forced = (
        SentenceSplitter(vocabulary, hop.source.tag, hop.target.tag, {}),
        (tokens.start, *hop.target.target_prefix),
    )

    back = SentenceSplitter(_AnyText(), hop.target.tag, hop.source.tag, {})

    def of_pair(source: str, target: str) -> Iterator[Example]:
        for sentence, translation in _paired(Format.TEXT.read(source, splitter), Format.TEXT.read(target, back)):
            if masked := _masked_like(sentence, translation):
                masked = text_of(fold([literal(masked)], vocabulary))
                written = [token for token, _, _ in tokenizer.encode_target_with_offsets(masked)]
                read = (*hop.source_prefix, *tokenizer.encode(sentence.masked.text), tokens.end)
                if len(written) + len(forced) < 2 * vocabulary.max_tokens:
                    yield Example(read, forced, (*written, tokens.end))

    return [list(of_pair(*pair)) for pair in pairs]


def _paired(source: Document, target: Document) -> list[tuple[Sentence, str]]:
    """What the model is not shown at an edge, such as a bullet, is not for it to write either."""
    read, written = list(_flat(source)), list(_flat(target))
    sentences = [each for each in read if isinstance(each, Sentence)]
    places = [at for at, each in enumerate(written) if isinstance(each, Sentence)]
    if not sentences or not places or len(sentences) not in (1, len(places)):
        return []
    stretches = [[at, at + 1] for at in places] if len(sentences) > 1 else [[places[0], places[-1] + 1]]
    if read[0] is sentences[0]:  # then the `1.` of `1. Platz` is a word
        stretches[0][0] = 0
    if read[-1] is sentences[-1]:
        stretches[-1][1] = len(written)
    translations = (" ".join("".join(map(source_of, written[start:end])).split()) for start, end in stretches)
    return list(zip(sentences, translations, strict=True))


def _flat(document: Document) -> Iterator[str | Segment]:
    for part in document:
        yield from _flat(part.parts) if isinstance(part, Group) else [part]


def _masked_like(sentence: Sentence, translation: str) -> str | None:
    """With the sentence's stand-ins, and without its tags."""
    masked, pieces = sentence.masked, [translation]  # every other piece is a stand-in, and is not searched again
    if masked.upper_case and translation.isupper():  # the model reads it in lower case, and its right case is unknown
        return None
    for name, stand_in in sorted(masked.stand_ins.items(), key=lambda each: -len(str(each[1].chunk.raw))):
        raw = stand_in.chunk.raw
        at = next((at for at in range(0, len(pieces), 2) if isinstance(raw, str) and raw in pieces[at]), None)
        if at is None:
            return None
        before, _, after = pieces[at].partition(str(raw))
        pieces[at : at + 1] = before + " " * before[-1:].isalnum(), name, " " * after[:1].isalnum() + after
    for at in range(0, len(pieces), 2):
        for tag in (mark.chunk.raw for mark in masked.marks if mark.chunk.kind in TAGS):
            pieces[at] = pieces[at].replace(str(tag), "")
    return "".join(pieces)
