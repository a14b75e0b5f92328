"""Language tags: the many ways that people and models write them, brought to one BCP 47 form."""

import re
from functools import lru_cache
from typing import NamedTuple

from tolka.service.errors import InvalidRequestError

_TAG = re.compile(
    r"(?:zh-(?=(?:cmn|yue|wuu|nan|hak)\b))?(?P<language>[a-z]{2,3})"
    r"(?:-(?P<script>[a-z]{4}))?(?:-(?P<region>[a-z]{2}|[0-9]{3}))?"
    r"(?:-(?:[a-z0-9]{5,8}|[0-9][a-z0-9]{3}))*(?:-[a-z](?:-[a-z0-9]{1,8})+)?"  # variants, extensions: ignored
    r"(?:\.[a-z0-9-]+)?",  # a POSIX locale's encoding
    re.ASCII,
)
_LONGEST_TAG = 48
_PAIR = re.compile(r"\w+(?:-\w+)+", re.ASCII)

_OWN_READINGS = {
    "ns": "nso",  # M2M-100's Northern Sotho
    "fuv": "ff",  # NLLB's only Fula, Pashto and Quechua
    "pbt": "ps",
    "quy": "qu",
    "pob": "pt-BR",  # OPUS's Brazilian Portuguese
    "pb": "pt-BR",  # LibreTranslate's two
    "zt": "zh-Hant",
    # CLDR folds these into another language, but models and detectors know them by these names.
    "tl": "tl",
    "tgl": "tl",
    "fil": "tl",
    "tw": "tw",
    "twi": "tw",
}


class Tag(NamedTuple):
    language: str
    script: str | None = None  # None: the language's usual one
    region: str | None = None

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    @property
    def spoken(self) -> str:
        """The language, for comparison: what is called Norwegian is nearly always Bokmål."""
        return "no" if self.language == "nb" else self.language


PIVOT = Tag("en")  # two models meet in it, and it is the first guess for any text


def parse_tag(text: str) -> Tag | None:
    """The tag that `text` stands for, or None if it is not one."""
    return _parse(text.strip().lower().replace("_", "-")) if len(text) <= _LONGEST_TAG else None


def read_tag(text: str) -> Tag:
    if tag := parse_tag(text):
        return tag
    shown = repr(text) if len(text) <= 16 and len(text.split()) <= 1 else "The language given"
    raise InvalidRequestError(f"{shown} is not a language tag. Write one such as de, pt-BR or zh-Hant.")


def normalise_tag(text: str) -> str:
    """`DE` and `deu_Latn` -> `de`; `pt_br` -> `pt-BR`; `zh-CN` and `cmn_Hans` -> `zh`; `zh-TW` -> `zh-Hant`."""
    return str(read_tag(text))


def same_language(a: str, b: str) -> bool:
    """Whether text in one needs no translating into the other: regions may differ, and scripts may not."""
    first, second = read_tag(a), read_tag(b)
    return (first.spoken, first.script) == (second.spoken, second.script)


def opus_model(pair: str) -> str:
    """`en-de` -> `Helsinki-NLP/opus-mt-en-de`. Case is kept, since groups are named as in `en-ROMANCE`."""
    if not _PAIR.fullmatch(pair):
        raise InvalidRequestError("A language pair is two codes joined by a hyphen, such as en-de.")
    return f"Helsinki-NLP/opus-mt-{pair}"


@lru_cache(1024)
def _parse(text: str) -> Tag | None:
    # Only langcodes' tables are used: its parser keeps every tag that it has seen, and these come from callers.
    from langcodes.data_dicts import LANGUAGE_REPLACEMENTS, LIKELY_SUBTAGS, NORMALIZED_MACROLANGUAGES

    written = _TAG.fullmatch(text)
    if not written:
        return None
    code = written["language"]
    reading = _OWN_READINGS.get(code) or LANGUAGE_REPLACEMENTS.get(code) or NORMALIZED_MACROLANGUAGES.get(code, code)
    implied = _TAG.fullmatch(reading.lower()) or written
    language = implied["language"]
    script = (written["script"] or implied["script"] or "").title()
    region = (written["region"] or implied["region"] or "").upper()
    if language == "zh":  # what a region says of Chinese is its script
        script, region = script or ("Hant" if region in ("TW", "HK", "MO") else ""), ""
    if script == "Hang":  # Hangul, as NLLB and OPUS have it, is how Korean is usually written
        script = "Kore"
    usual_script = LIKELY_SUBTAGS.get(language, "und-Latn").split("-")[1]
    return Tag(language, script if script not in ("", usual_script) else None, region or None)
