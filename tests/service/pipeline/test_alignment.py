"""Links in the offsets of whole texts, whatever the text layer did to them."""
# ruff: noqa: E501 (a document is shown whole)

import pytest

import tolka
from tests.toy import sentence_pairs
from tolka.service.text.restore.offsets import mover


def linked(text, found):
    return {
        (found.text[each.target_start : each.target_end], text[each.source_start : each.source_end], each.source_start)
        for each in found.alignment
    }


@pytest.mark.parametrize(
    ("marked", "choices"),
    [
        ("I love 🍕 and the ‹red car is fast.", {}),
        ("😀 Hello. The house is red.\r\n\r\n- I see the ‹red car\n  and it is fast.", {}),
        ('<p lang="en" class="red car" title="red">See <a href="red">the <b id="red">‹red</b> car</a> &amp; go.</p>', {"format": "html"}),
        ('<p>See <img alt="A red dog"> the ‹red car today.</p>', {"format": "html"}),
        ("---\ntitle: A house\n---\n# Hello\n\n> See [this](red) and the *‹red* car.\n", {"format": "markdown"}),
        ("1\n00:00:01,000 --> 00:00:02,000\nI see the\n\n2\n00:00:02,000 --> 00:00:03,000\n‹red car.\n", {"format": "subtitles"}),
        ("My old house is big. I see the ‹red car.", {"glossary": {"old house": "Altbau"}}),
        ("<p>The &ldquo;‹red&rdquo; car &mdash; Tom&#39;s caf&eacute; is big.</p>", {"format": "html"}),
        ("I SEE THE ‹RED CAR TODAY.", {}),
    ],
)  # fmt: skip
def test_a_word_is_linked_to_its_own_place_in_the_source(client, marked, choices):
    text = marked.replace("‹", "")
    found = client.translate(text, "de", source="en", alignment=True, **choices)
    assert found.text == client.translate(text, "de", source="en", **choices).text
    assert {
        (source.lower(), at) for target, source, at in linked(text, found) if target.lower().startswith("rote")
    } == {("red", marked.index("‹"))}


def test_spans_and_terms_are_linked_whole(client):
    text = "Visit https://example.org/a in the old house."
    found = client.translate(text, "de", source="en", alignment=True, glossary={"old house": "Altbau"})
    assert {("https://example.org/a", "https://example.org/a", 6), ("Altbau", "old house", 35)} <= linked(text, found)


def test_a_long_text_keeps_its_offsets_and_a_longer_one_is_refused(client):
    text = "The house is red.\n" * 400
    houses = [at for target, _, at in linked(text, client.translate(text, "de", alignment=True)) if target == "Haus"]
    assert sorted(houses) == list(range(4, len(text), 18))
    with pytest.raises(tolka.InvalidRequestError, match="alignment"):
        client.translate(text * 20, "de", alignment=True)
    assert client.translate('{"a": "A house"}', "de", format="json", alignment=True).alignment == ()


def test_links_lead_through_english(toy_bundle, t5_bundle):
    text = "  " + " ".join(german for german, _ in sentence_pairs("de", "en", 2))
    with tolka.Translator([str(toy_bundle), str(t5_bundle)], threads=1) as translator:
        found = translator.translate(text, "fr", source="de", alignment=True)
    assert {source for _, source, _ in linked(text, found)} <= set(text.replace(".", "").split())
    assert {at > text.index(".") for _, _, at in linked(text, found)} == {False, True}


def test_texts_that_part_for_good_give_no_links():
    assert mover("a b c " + "x " * 99, "a b c " + "y " * 99)((8, 9)) is None
