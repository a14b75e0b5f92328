"""Marian, the architecture of Opus-MT. Where there are several targets, a token such as `>>deu<<` chooses one."""

import re
from dataclasses import replace

from tolka.model import tokenizer_files
from tolka.model.config import Config
from tolka.model.cues import TARGET_TOKEN, by_tag
from tolka.model.families import bart
from tolka.model.families.family import Family
from tolka.model.files import Files, Json
from tolka.service.languages import parse_tag
from tolka.service.manifest import LanguageCue, Languages
from tolka.service.tokenizer import Tokenizer

_PAIR_IN_NAME = re.compile(r"opus-mt-(?:tc-(?:bible-)?(?:big|base)-)?(\w+)-(\w+)")
_JOINER = re.compile(r"\+|_(?=[a-z]{2,3}(?:$|_))")  # in `de+nl` and `de_nl`, but not in `pt_BR`
_GROUPS = re.compile(  # ISO 639-5 codes look like languages, but each stands for many
    "aav|afa|alv|art|bat|ber|bnt|cau|ccs|cel|cpf|cpp|cus|dra|euq|fiu|gem|gmq|gmw|grk|iir|inc|ine|ira|itc|map|mkh|mul|"
    "nic|phi|poz|pqe|pqw|roa|sal|sem|sit|sla|smi|tai|trk|tut|urj|zle|zls|zlw"
)


def config(fields: Json, files: Files) -> Config:
    separate = files.json("tokenizer_config.json").get("separate_vocabs")
    if separate or not fields.get("share_encoder_decoder_embeddings", True):
        raise files.unsupported("separate source and target vocabularies")
    return replace(bart.shared_config(fields, files), norm_first=False)


def tokenizer(files: Files, size: int) -> Tokenizer:
    files.require("vocab.json")
    ids = files.json("vocab.json")
    codes = {piece: token for piece, token in ids.items() if TARGET_TOKEN.fullmatch(piece)}
    source, target = (tokenizer_files.read_sentencepiece(files, file) for file in ("source.spm", "target.spm"))
    return tokenizer_files.assemble(files, size, ids, codes, source, target)


def languages(files: Files, tokenizer: Tokenizer) -> Languages:
    special = tokenizer.special_tokens()
    codes = {code[1]: token for piece, token in special.items() if (code := TARGET_TOKEN.fullmatch(piece))}
    chosen = tuple(LanguageCue(tag=tag, source_prefix=(token,)) for tag, token in by_tag(codes).items())
    targets = chosen or _named(files, "target")
    return Languages(sources=_named(files, "source"), targets=targets if chosen or len(targets) == 1 else ())


def _named(files: Files, side: str) -> tuple[LanguageCue, ...]:
    """One side's languages: from the tokenizer's config, the model's name or, for a group, the model card."""
    pair = _PAIR_IN_NAME.search(files.name)
    on_card = re.search(rf"{side} language(?:s|\(s\)):(.*)", files.card(), re.IGNORECASE)
    for codes in (
        _JOINER.split(files.json("tokenizer_config.json").get(f"{side}_lang") or ""),
        _JOINER.split(pair[1 if side == "source" else 2] if pair else ""),
        re.findall(r"\w+", on_card[1] if on_card else ""),
    ):
        if tags := [str(tag) for code in codes if not _GROUPS.fullmatch(code) and (tag := parse_tag(code))]:
            return tuple(LanguageCue(tag=tag) for tag in dict.fromkeys(tags))
    return ()


# The padding token's embedding is zero, as Marian's first decoder input is. It was never trained as an output.
MARIAN = Family(
    "marian", config, bart.WEIGHT_NAMES, tokenizer, languages, start_token="pad_token_id", bans_padding=True
)
