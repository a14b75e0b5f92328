"""Turns the tokenizer files of published checkpoints into our one Tokenizer."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any

from sentencepiece import sentencepiece_model_pb2

from tolka.model.files import Files, Json
from tolka.service.tokenizer import WORD_START, Tokenizer

TOKENIZERS_FILE = "tokenizer.json"

ModelProto: Any = vars(sentencepiece_model_pb2)["ModelProto"]  # built at import, so unknown to type checkers
_Piece = ModelProto.SentencePiece
_UNKNOWN = "<unk>"
_CONTROLS = ("<s>", "</s>", "<pad>", "<mask>", _UNKNOWN)


def read_sentencepiece(files: Files, file: str) -> Any:
    return ModelProto.FromString(files.require(file).read_bytes())


def numbering(model: Any) -> dict[str, int]:
    return {piece.piece: index for index, piece in enumerate(model.pieces)}


def convert_tokenizer_json(files: Files) -> Any:
    """The SentencePiece model that a tokenizer.json was made from: transformers 5 saves only the latter."""
    files.require(TOKENIZERS_FILE)
    described = files.json(TOKENIZERS_FILE)
    cutting, model = described["model"], ModelProto()
    if not any(step.get("type") == "Metaspace" for step in _steps(described.get("pre_tokenizer"))):
        raise files.unsupported("a tokenizer that does not come from SentencePiece")
    if "merges" in cutting:
        model.trainer_spec.model_type = model.trainer_spec.BPE
        # Of the pieces that it could form, SentencePiece forms the one with the highest score first.
        ranks: dict[str, int] = {}
        for merge in cutting["merges"]:
            ranks.setdefault("".join(merge.split(" ") if isinstance(merge, str) else merge), len(ranks))
        pieces = sorted(cutting["vocab"], key=cutting["vocab"].get)
        scored = [(piece, -ranks.get(piece, len(ranks) + index)) for index, piece in enumerate(pieces)]
    else:
        scored = cutting["vocab"]
    model.trainer_spec.byte_fallback = byte_fallback = bool(cutting.get("byte_fallback"))
    for piece, score in scored:
        is_byte = byte_fallback and len(piece) == len("<0x00>") and piece.startswith("<0x")
        kind = _Piece.UNKNOWN if piece == _UNKNOWN else _Piece.BYTE if is_byte else _Piece.NORMAL
        model.pieces.add(piece=piece, score=score, type=kind)
    for step in _steps(described.get("normalizer")):
        if step["type"] == "Precompiled":
            model.normalizer_spec.precompiled_charsmap = base64.b64decode(step["precompiled_charsmap"] or "")
        elif step["type"] not in ("Replace", "Strip"):  # these tidy spaces, as SentencePiece does unasked
            raise files.unsupported(f"a tokenizer with the normaliser {step['type']}")
    return model


def _steps(stage: Json | None) -> Iterator[Json]:
    if stage and stage.get("type") == "Sequence":
        for step in stage.get("normalizers") or stage.get("pretokenizers") or ():
            yield from _steps(step)
    elif stage:
        yield stage


def added_tokens(files: Files) -> tuple[dict[str, int], dict[str, int]]:
    """The special tokens and the plain words that were added to the vocabulary, each with its id."""
    listed = files.json("tokenizer_config.json").get("added_tokens_decoder", {})
    added = [token | {"id": int(index)} for index, token in listed.items()]
    added += files.json(TOKENIZERS_FILE).get("added_tokens", [])
    special = {token["content"]: token["id"] for token in added if token.get("special")}
    return special, {token["content"]: token["id"] for token in added if token["content"] not in special}


def assemble(
    files: Files, size: int, ids: Mapping[str, int], special: Mapping[str, int], source: Any, target: Any = None
) -> Tokenizer:
    """`ids` numbers the pieces of `source` and `target`. `special` is the family's own tokens, such as languages."""
    added_special, added_words = added_tokens(files)
    special = {**{piece: ids[piece] for piece in _CONTROLS if piece in ids}, **special, **added_special}
    words = {WORD_START + w.replace(" ", WORD_START): i for w, i in added_words.items() if w not in special}
    tokens = [""] * size
    for piece, token in {**ids, **words, **special}.items():
        if token < size:
            tokens[token] = piece
        elif piece not in special:
            raise files.damaged(f"its tokenizer has more tokens than the model's {size}")
    models = [source] if target is None else [source, target]
    for model in models:
        for piece in model.pieces:
            if piece.piece in special and piece.type != _Piece.UNKNOWN:
                piece.type = _Piece.CONTROL  # never matched in text
        for word in sorted(words.keys() - numbering(model).keys() if words else ()):
            model.pieces.add(piece=word, type=_Piece.USER_DEFINED)
    hidden = [token for token, piece in enumerate(tokens) if not piece or piece in special]
    return Tokenizer(tokens, hidden, special[_UNKNOWN], *(model.SerializeToString() for model in models))
