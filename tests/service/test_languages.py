from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tolka.service.errors import InvalidRequestError
from tolka.service.languages import normalise_tag, opus_model, same_language

SPELLINGS = {
    "de": ["de", "DE", " de ", "deu", "ger", "deu_Latn", "de-1996", "de-u-co-phonebk"],
    "de-DE": ["de-DE", "de_de", "de_DE.UTF-8"],
    "pt-BR": ["pt_BR", "pt-br", "pob"],
    "es-419": ["es-419"],
    "zh": ["zh", "zh-CN", "zh-Hans", "zh-Hans-HK", "cmn_Hans", "zho_Hans", "zh-cmn-Hans"],
    "zh-Hant": ["zh-TW", "zh_HK", "zh-hant", "cmn_Hant", "zh-Hant-CN"],
    "sr": ["srp_Cyrl"],
    "sr-Latn": ["srp_Latn", "sh"],
    "ko": ["kor_Hang"],
    "ja": ["jpn_Jpan"],
    "ar": ["arb_Arab"],
    "he": ["iw"],
    "tl": ["fil", "tgl_Latn"],
}


@pytest.mark.parametrize("tag", SPELLINGS)
def test_spellings_of_one_language(tag):
    assert {normalise_tag(text) for text in [tag, *SPELLINGS[tag]]} == {tag}


@pytest.mark.parametrize("text", ["", "d", "German", "de-", "de fr", "de\nfr", "12", "dé", "a private sentence " * 9])
def test_what_is_not_a_tag_is_refused_in_one_short_line(text):
    with pytest.raises(InvalidRequestError, match="not a language tag") as raised:
        normalise_tag(text)
    assert "private" not in str(raised.value)
    assert "\n" not in str(raised.value)


@settings(deadline=None)
@given(st.from_regex(r"[a-z]{2,3}(-[A-Z][a-z]{3})?(-[A-Z]{2})?", fullmatch=True) | st.text(max_size=8))
def test_normalising_twice_changes_nothing(text):
    tag = "de"
    with suppress(InvalidRequestError):
        tag = normalise_tag(text)
    assert normalise_tag(tag) == tag


def test_nllbs_languages_stay_distinct():
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as codes

    assert len({normalise_tag(code) for code in codes}) == len(codes)


def test_regions_are_one_language_and_scripts_are_not():
    assert same_language("en-GB", "ENG")
    assert same_language("no", "nob")
    assert not same_language("zh", "zh-TW")
    assert not same_language("de", "nl")


def test_opus_model():
    assert opus_model("en-de") == "Helsinki-NLP/opus-mt-en-de"
    assert opus_model("en-ROMANCE") == "Helsinki-NLP/opus-mt-en-ROMANCE"
    for pair in ("en", "en-", "en/de", "en de"):
        with pytest.raises(InvalidRequestError, match="such as en-de"):
            opus_model(pair)
