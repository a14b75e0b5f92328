from dataclasses import astuple

import pytest

from tests.service.text.fakes import FakeModel, run, shout
from tolka.service.text.rules import LanguageRules, rules_for


@pytest.mark.parametrize("tag", ["de", "de-AT", "DE_ch"])
def test_rules_are_found_by_any_spelling_of_a_tag(tag):
    assert "der" in rules_for(tag).articles


def test_a_language_with_no_rules_gets_the_cautious_ones():
    assert astuple(rules_for("sw-KE")) == astuple(LanguageRules("sw", "sw-KE"))


def test_another_language_s_line_does_not_go_on_after_an_english_word():
    text = "Vi gik hele vejen ned til havnen, og vi var kun to\nAnna kom senere."
    model = FakeModel(shout)
    run(text, model, source="da")
    assert model.seen == text.split("\n")


def test_another_language_is_not_checked_for_being_english():
    result = run("of be it dan wel", FakeModel(lambda _: "be it of the and"), source="nl", target="en")
    assert (result.text, result.warnings) == ("be it of the and", ())


@pytest.mark.parametrize(
    ("source", "first"), [("de", "Wir gingen an den alten Hafen"), ("en", "Wir gingen an den alten Hafen und")]
)
def test_a_long_sentence_is_cut_at_its_own_language_s_conjunctions(source, first):
    model = FakeModel(shout, max_tokens=14)
    run("Wir gingen an den alten Hafen und sahen dort die grossen Schiffe an", model, source=source, target="fr")
    assert model.seen[0] == first
