"""M2M-100 and NLLB: one architecture, two tokenizers. A language token leads the source, and another the target."""

import re
from dataclasses import replace

from tolka.model import tokenizer_files
from tolka.model.config import Config
from tolka.model.cues import by_tag
from tolka.model.families import bart
from tolka.model.families.family import Family
from tolka.model.files import Files, Json
from tolka.service.languages import PIVOT
from tolka.service.manifest import LanguageCue, Languages
from tolka.service.tokenizer import Tokenizer

_PIECES_FILE = "sentencepiece.bpe.model"
_LANGUAGE_TOKEN = re.compile(r"__([a-z]{2,3})__|([a-z]{3}_[A-Z][a-z]{3})")
_M2M_LANGUAGES = {  # their tokens follow the vocabulary in this order, which older checkpoints do not record
    "m2m100": (
        "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht "
        "hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps "
        "pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu "
    ),
    "wmt21": "en ha is ja cs ru zh de",
}


def config(fields: Json, files: Files) -> Config:
    sizes = bart.shared_config({"scale_embedding": True, **fields}, files)
    return replace(sizes, first_position=fields.get("pad_token_id", 1) + 1, sinusoid_reaches_base=True)


def m2m_tokenizer(files: Files, size: int) -> Tokenizer:
    files.require("vocab.json")
    ids = files.json("vocab.json")
    codes = _M2M_LANGUAGES[files.json("tokenizer_config.json").get("language_codes", "m2m100")].split()
    special = {f"__{code}__": token for token, code in enumerate(codes, len(ids))}
    return tokenizer_files.assemble(files, size, ids, special, tokenizer_files.read_sentencepiece(files, _PIECES_FILE))


def nllb_tokenizer(files: Files, size: int) -> Tokenizer:
    # tokenizer.json is the only file that always numbers the language tokens.
    model = tokenizer_files.convert_tokenizer_json(files)
    ids = tokenizer_files.numbering(model)
    added = (token for tokens in tokenizer_files.added_tokens(files) for token in tokens.items())
    special = {piece: token for piece, token in (*ids.items(), *added) if _LANGUAGE_TOKEN.fullmatch(piece)}
    return tokenizer_files.assemble(files, size, ids, special, model)


def languages(files: Files, tokenizer: Tokenizer) -> Languages:
    special = tokenizer.special_tokens()
    tags = by_tag({code[1] or code[2]: i for piece, i in special.items() if (code := _LANGUAGE_TOKEN.fullmatch(piece))})
    english_first = sorted(tags, key=lambda tag: tag != str(PIVOT))  # the first is the guess for undetectable text
    return Languages(
        sources=tuple(LanguageCue(tag=tag, source_prefix=(tags[tag],)) for tag in english_first),
        targets=tuple(LanguageCue(tag=tag, target_prefix=(token,)) for tag, token in tags.items()),
    )


M2M_100 = Family("m2m-100", config, bart.WEIGHT_NAMES, m2m_tokenizer, languages, start_token="eos_token_id")
NLLB = replace(M2M_100, name="nllb", tokenizer=nllb_tokenizer)
