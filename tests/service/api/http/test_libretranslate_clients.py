"""LibreTranslate's real clients, and requests shaped as Mastodon and Weblate send them."""

import re

import pytest
from deep_translator import LibreTranslator
from deep_translator.exceptions import AuthorizationException
from libretranslatepy import LibreTranslateAPI

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."


def test_libretranslatepy(guarded_server):
    api = LibreTranslateAPI(guarded_server.http_url, api_key="first-key")
    assert api.translate(HOUSE, "en", "de") == HAUS
    best = api.detect("Où est la gare la plus proche, s'il vous plaît ?")[0]
    assert best["language"] == "fr"
    assert 50 < best["confidence"] <= 100
    assert {"code": "en", "name": "English", "targets": ["de", "fr", "ro"]} in api.languages()


def test_deep_translator(guarded_server):
    def translator(source, key):
        return LibreTranslator(source, "de", api_key=key, custom_url=f"{guarded_server.http_url}/")

    assert translator("en", "first-key").translate(HOUSE) == HAUS
    assert translator("auto", "first-key").translate_batch([HOUSE, HOUSE]) == [HAUS, HAUS]
    with pytest.raises(AuthorizationException):
        translator("en", "wrong").translate(HOUSE)


@pytest.mark.parametrize("source", ["en", "auto"])
def test_mastodon_translates_a_status_with_its_warning_and_poll(server, source):
    json_type = {"Content-Type": "application/json"}
    targets = {each["code"]: each["targets"] for each in server.http("/languages", headers=json_type).json()}
    assert "de" in targets["en"]

    mention = (
        '<span class="h-card" translate="no"><a href="https://social.example/@ada" class="u-url mention">'
        "@<span>ada</span></a></span>"
    )
    hashtag = '<a href="https://social.example/tags/diy" class="mention hashtag" rel="tag">#<span>diy</span></a>'
    emoji = '<span translate="no">:blobcat_heart:</span>'
    status = (
        f"<p>{mention} The house is wonderful. {emoji}</p><p>We painted the kitchen &amp; the stairs. {hashtag}</p>"
    )
    texts = [status, f"A long story about my house {emoji}", "The garden is large"]
    answer = server.http(
        "/translate", {"q": texts, "source": source, "target": "de", "format": "html", "api_key": None}
    )

    content, warning, option = answer.json()["translatedText"]
    assert all(kept in content for kept in (mention, emoji, hashtag, "Haus", "Küche"))
    assert re.findall("<[^>]*>", content) == re.findall("<[^>]*>", status)
    assert emoji in warning
    assert "Garten" in option
    # Mastodon indexes this by the text's position whenever it is there.
    detected = [each["language"] for each in answer.json().get("detectedLanguage", [])]
    assert detected == (["en"] * 3 if source == "auto" else [])


def test_weblate_checks_its_set_up_and_keeps_its_markers(server):
    headers = {"Accept": "application/json; charset=utf-8", "Referer": "https://weblate.example/"}

    def translate(texts):
        body = {"api_key": "", "q": texts, "source": "en", "target": "de"}
        return server.http("/translate", body, headers=headers).json()["translatedText"]

    assert {"en", "de"} <= {each["code"] for each in server.http("/languages", headers=headers).json()}
    assert [text.lower() for text in translate(["test"])] in (["test"], ["prüfung"])
    greeting, count = translate(["Hello [X6X], your house is ready.", "[X0X] of [X6X] files were deleted."])
    assert re.findall(r"\[X\d+X\]", greeting) == ["[X6X]"]
    assert sorted(re.findall(r"\[X\d+X\]", count)) == ["[X0X]", "[X6X]"]
    assert "Haus" in greeting
    assert "Dateien" in count
