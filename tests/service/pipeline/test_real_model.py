"""Each kind of input that translation software is known to break, through t5-small."""

import re

import pytest

import tolka

RUN_ON = " and then ".join(f"we carried {n} chairs from the hall up to the attic" for n in range(111, 999, 97))
CUES = "7\n00:01:00,000 --> 00:01:02,000\nIf the rain stops,\n\n8\n00:01:02,100 --> 00:01:04,000\nwe will walk home.\n"


@pytest.fixture(scope="module")
def translator(t5_bundle):
    with tolka.Translator(t5_bundle, device="cpu", threads=1) as loaded:
        yield loaded


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        (
            "text",
            'She said: "Gate 418 is open. Gate 529 is closed. Use gate 630."',
            ["418", "529", "630", "geschlossen"],
        ),
        ("text", RUN_ON, [*map(str, range(111, 999, 97)), "Stühle"]),
        ("text", "  * The water is cold.\r\n\r\n\t2) The house is old. ", ["  * Das Wasser", ".\r\n\r\n\t2) Das Haus"]),
        ("text", "Your order number is KQ-00991100-B7.", ["KQ-00991100-B7", "Ihre"]),
        ("text", "Please install Python 3.12 or version 2.0.14.", ["3.12", "2.0.14", "Bitte"]),
        ("text", "We love 🍕 and music 🎸🎶", ["🍕", " 🎸🎶", "Musik"]),
        ("text", "Mr. Wałęsa wrote the word мир on the wall.", ["Wałęsa", "мир", "Wort"]),
        (
            "text",
            "Write to help@example.org or see (www.example.org/a_b).",
            ["help@example.org", "(www.example.org/a_b)"],
        ),
        (
            "text",
            "@ann@social.example sent you a photo :blob_cat: #Cats",
            ["@ann@social.example", ":blob_cat:", "#Cats"],
        ),
        ("text", "%1$s sent %(count)d messages to {{user}}.", ["%1$s", "%(count)d", "{{user}}", "gesendet"]),
        ("text", "Please read [X12X]the rules[X30X] first.", ["[X12X]die Regeln[X30X]"]),
        ("text", "The token <pad> fills the row.", ["<pad>", "füllt"]),
        ("text", "THE ROAD IS CLOSED UNTIL MONDAY", ["STRASSE", "MONTAG"]),
        ("text", "This is VERY DANGEROUS for children.", ["GEFÄHRLICH", "Kinder"]),
        ("text", "Mrs. Hill lives at No. 47, approx. 300 m from here. She is a doctor.", ["47", "300", "Sie ist"]),
        ("text", "The govern\xadment bought a new build\u200bing.", ["Regierung", "Gebäude"]),
        ("html", "The <b>red</b> car belongs to <a href='/a'>Ann</a>.", ["<b>rote</b>", "<a href='/a'>Ann</a>"]),
        ("html", "<p>We have <i>sold</i> the house.</p>", ["<i>verkauft</i>"]),
        ("html", "<p>Bread &amp; butter cost 3&nbsp;euros.</p>", ["Brot &amp; Butter", "3&nbsp;Euro"]),
        ("html", '<img src="dog.png" alt="A small dog">', ['src="dog.png"', "Hund"]),
        ("html", "Press <kbd>Page Down</kbd> to see the next page.", ["<kbd>Page Down</kbd>", "Seite"]),
        ("markdown", "# The *new* house\n\nSee the [map](/m) of\nthe `old` city.", ["*neue*", "[Karte](/m)", "`old`"]),
        ("text", "Save the changes and open the window.", ["Änderungen"]),
        ("text", "Great product - fast delivery - would recommend", ["Produkt", "Lieferung", "empfehlen"]),
        ("text", "Please edit your .gitignore and .env files.", [".gitignore", ".env", "Dateien"]),
        ("subtitles", CUES, [",\n\n8\n00:01:02,100 --> 00:01:04,000\n", "Regen", "Hause"]),
    ],
)
def test_nothing_is_lost(translator, format, text, expected):
    result = translator.translate(text, "de", format=format)
    assert [part for part in expected if part not in result.text] == [], result.text
    assert re.findall(r"\r?\n", result.text) == re.findall(r"\r?\n", text)
    assert (result.source_language, result.warnings) == ("en", ())


@pytest.mark.parametrize(("target", "word"), [("de", "Dateien"), ("fr", "fichiers"), ("ro", "mutat")])
def test_stand_ins_and_terms_survive_in_each_language(translator, target, word):
    text = "{user} moved %d files to the vault."
    result = translator.translate(text, target, source="en", glossary={"vault": "Safe Haven"}).text
    assert [part for part in ("{user}", "%d", "Safe Haven", word) if part not in result] == [], result


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("The United States signed the treaty.", "Vereinigten Staaten"),
        ("He flew to the United Arab Emirates.", "Vereinigten Arabischen Emirate"),
    ],
)
def test_the_output_preview_finds_the_rest_of_a_word(translator, text, name):
    assert name in translator.translate(text, "de", source="en").text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Growers on Tasmania's Derwent Flats say they will push ahead with a plan to sell hay to "
            "the Ouse Shire Council.",
            ["Derwent", "Heu", "Ouse"],
        ),
        ("My aunt also has this kettle and it was another great value for the money.", ["Tante", "Geld"]),
        ('"Baking bread is still a bit of a dark art," she said.', ['"', "Brot", "sagte"]),
        (
            "Meant to give tenants more certainty when it comes to renewing their leases, landlords have already "
            "warned they will go to court to stop a binding code being introduced.",
            ["Sicherheit", "Gericht"],
        ),
    ],
)
def test_sentences_that_lead_the_model_astray_are_translated(translator, text, expected):
    result = translator.translate(text, "de", source="en")
    assert ([part for part in expected if part not in result.text], result.warnings) == ([], ()), result.text


@pytest.mark.parametrize("beam_size", [1, 4])
@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Nice charger, easy to carry, excellent cable, no complaints!!!", "cable|kabel"),
        ("Usb hub is too expensive...", "hub"),
    ],
)
def test_a_product_review_does_not_become_a_hotel_review(translator, text, word, beam_size):
    result = translator.translate(text, "de", source="en", beam_size=beam_size).text
    assert not re.search("hotel|personal|staff|frühstück|zimmer|room", result.lower()), result
    assert re.search(word, result.lower()), result
