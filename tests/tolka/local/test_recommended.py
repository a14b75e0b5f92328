"""The table of recommended models, and what is picked from it."""

from collections import Counter

import pytest

from tests.conftest import ROOT
from tolka.calls import make_request
from tolka.local import recommended
from tolka.local.picking import pick
from tolka.local.recommended import DEFAULT, RECOMMENDED
from tolka.service.errors import InvalidRequestError, NotFoundError
from tolka.service.languages import normalise_tag, same_language

GERMAN = "Die Regierung hat gestern ein neues Gesetz beschlossen."
CHINESE = "政府昨天通过了一项新的法律。"


def short(models):
    return [each.name.rpartition("/")[2].removeprefix("opus-mt-") for each in models]


def test_forty_languages_go_both_ways_and_each_pair_has_one_model():
    pairs = Counter((a, b) for each in RECOMMENDED.values() for a in each.sources for b in each.targets)
    assert set(pairs.values()) == {1}
    assert all("en" in pair and tuple(map(normalise_tag, pair)) == pair for pair in pairs)
    assert len({a for a, b in pairs if (b, a) in pairs and a != "en"}) >= 40


def test_each_target_token_names_its_language():
    stated = [each.stated_languages["targets"] for each in RECOMMENDED.values() if each is not DEFAULT]
    assert all(isinstance(targets, dict) for targets in stated if len(targets) > 1)
    tokens = [item for targets in stated if isinstance(targets, dict) for item in targets.items()]
    assert [(tag, token) for tag, token in tokens if normalise_tag(token.strip("<>")) != tag] == []


def test_jap_is_not_japanese():
    assert not same_language("jap", "ja")
    assert short(recommended.route("ja", "en")) == ["ja-en"]
    assert recommended.route("en", "ja") == recommended.route("jap", "en") == ()


@pytest.mark.parametrize("file", ["Dockerfile", "deploy/compose.yaml"])
def test_deployments_bake_the_default_model(file):
    defaults = [line for line in (ROOT / file).read_text().splitlines() if "MODELS=" in line or "MODELS:" in line]
    assert defaults and all(DEFAULT.name in line for line in defaults)


@pytest.mark.parametrize(
    ("texts", "source", "to", "expected"),
    [
        ("The house is wonderful.", None, "de", ["t5-base"]),
        ("The house is wonderful.", None, "uk", ["en-uk"]),
        ("Hello.", "en-GB", "pt_BR", ["tc-big-en-pt"]),
        ("Hello.", "zh-TW", "en", ["zh-en"]),
        ("Hello.", "no", "fr", ["tc-big-gmq-en", "t5-base"]),
        (CHINESE, None, "en", ["zh-en"]),
        ([GERMAN, CHINESE], None, "es", ["de-en", "en-es", "zh-en"]),
        (["Chat", "Gift", "Hola", "No comment", "Guten Tag", "François Hollande", "12:30", ""], None, "es", ["en-es"]),
        (["The house is wonderful.", "Danke"], None, "en", []),
        (GERMAN, "de", "de-AT", []),
    ],
)
def test_what_a_request_needs(texts, source, to, expected):
    assert short(dict.fromkeys(pick(make_request(texts, to, source=source)))) == expected


def test_a_request_that_names_a_model_needs_that_one():
    assert pick(make_request(GERMAN, "es", model=DEFAULT.name)) == (DEFAULT,)
    with pytest.raises(NotFoundError, match="tolka models"):
        pick(make_request(GERMAN, "es", model="someone/else"))


@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        ("en,de,es,zh", {"t5-base", "de-en", "en-es", "es-en", "en-zh", "zh-en"}),
        ("uk,pl", {"uk-en", "en-zlw", "pl-en", "en-uk"}),
        ("en,ja", {"ja-en"}),
    ],
)
def test_what_languages_need(languages, expected):
    assert sorted(short(recommended.for_languages(languages.split(",")))) == sorted(expected)


@pytest.mark.parametrize(("languages", "said"), [("de,DE", "two languages"), ("en,tlh", "tlh"), ("ja,ko", "ja")])
def test_languages_that_make_no_pair(languages, said):
    with pytest.raises(InvalidRequestError, match=said):
        recommended.for_languages(languages.split(","))
