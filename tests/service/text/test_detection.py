import tempfile

import pytest

from tolka.service.messages import WarningKind
from tolka.service.text.detection import _identifier, choose_source, detect
from tolka.service.text.formats import Format

GERMAN = "Der Zug nach Hamburg fährt heute leider nicht."
ENGLISH_CODE = "if the user is not there then return the value of the first item that was found " * 3


@pytest.mark.parametrize(
    "text",
    [
        "",
        "42",
        "Save",
        "Invalid email address",
        "Johann Sebastian Bach",
        "Interview with François Dubois",
        "Say Привет to him",
    ],
)
def test_short_text_and_names_are_read_as_a_served_language(text):
    choice = choose_source(text, Format.TEXT, ["en"], "de")
    assert (choice.language, choice.warning) == ("en", None)


@pytest.mark.parametrize(
    ("text", "language", "kind"),
    [
        (GERMAN, "de-AT", WarningKind.ALREADY_TARGET_LANGUAGE),
        ("Mañana vamos a la playa con los niños.", "es", WarningKind.UNSERVED_LANGUAGE),
        ("今天天气很好", "zh", WarningKind.UNSERVED_LANGUAGE),
    ],
)
def test_text_that_cannot_be_translated_gets_a_warning(text, language, kind):
    choice = choose_source(text, Format.TEXT, ["en"], "de-AT")
    assert (choice.language, choice.warning.kind) == (language, kind)


def test_the_served_tag_is_returned():
    assert choose_source("今天天气很好", Format.TEXT, ["en", "zh-Hans"], "de").language == "zh-Hans"
    assert choose_source(GERMAN, Format.TEXT, ["en", "de", "nl"], "fr").language == "de"


def test_a_language_that_the_detector_lacks_is_not_ruled_out():
    assert choose_source(GERMAN, Format.TEXT, ["gsw"], "en").warning is None


@pytest.mark.parametrize(
    ("format", "text"),
    [
        (Format.TEXT, f"{GERMAN} https://example.org/{ENGLISH_CODE.replace(' ', '-')}"),
        (Format.HTML, f"<script>{ENGLISH_CODE}</script><p class='{ENGLISH_CODE}'>{GERMAN}</p>"),
        (Format.MARKDOWN, f"```\n{ENGLISH_CODE}\n```\n{GERMAN}"),
        (Format.SUBTITLES, f"WEBVTT\n\nNOTE {ENGLISH_CODE}\n\n00:01.000 --> 00:02.000\n{GERMAN}"),
    ],
)
def test_markup_and_protected_spans_are_ignored(format, text):
    found = detect(text, format)
    assert found[0].language == "de"
    assert 1 >= found[0].confidence > found[1].confidence


def test_the_detector_loads_with_nothing_writable(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert _identifier.__wrapped__().classify(GERMAN)[0] == "de"


def test_attributes_count_only_where_a_page_has_no_other_words():
    assert detect(f'<p>Save your changes before you leave</p><img alt="{GERMAN}">', Format.HTML)[0].language == "en"
    assert detect(f'<img alt="{GERMAN}">', Format.HTML)[0].language == "de"


def test_the_sample_reaches_past_a_long_script():
    assert detect(f"<script>{ENGLISH_CODE * 400}</script><p>{GERMAN}</p>", Format.HTML)[0].language == "de"
