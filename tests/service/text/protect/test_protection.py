import re

import pytest

from tests.service.text.fakes import FakeModel, run, seen_in, shout
from tolka.service.errors import InvalidRequestError
from tolka.service.text.protect.glossary import Glossary
from tolka.service.text.rules import rules_for

SPANS = """
https://example.org/wiki/Pear_(fruit)?a=1#b www.example.org/a example.org/help notes.txt
first.last+tag@example.co.uk @ann @ann@social.example #slowNews 👩‍👩‍👧 🇸🇪 1️⃣ :party_cat: ;-) {x} {} {{user.name}}
${x} $HOME %s %-5.2f %1$s %(name)s %{name} %NAME% $t(key) [X12X] <@U123> <br/> </s> &nbsp; v2.1 1.20.3-rc1
AB12-3456 9f8a7c6e5d 4711081542 555-010-9999 max_retry_count getValue run() --dry-run /usr/local/bin C:\\Users\\ann
\\033[1;31m \x1b[0m 250ms 1.5rem 16px 512MiB `ls`
.env *.tar.gz build/ DEBUG=true log.level=warn R&D Łódź Ελλάδα 出口 ±
"""


@pytest.mark.parametrize("span", SPANS.split())
def test_a_span_is_hidden_from_the_model_and_comes_back(span):
    model = FakeModel(shout)
    assert run(f"Look at {span}, then go.", model).text == f"LOOK AT {span}, THEN GO."
    assert model.seen == ["Look at X1X, then go."]


@pytest.mark.parametrize(
    "text",
    [
        "About 40,000 people, or 3.5% of them, paid $1,000.50 on the 21st.",
        "The 28-year-old didn’t say “no” – not in the 1990s and/or at 10:30.",
        "McDonald's and the BBC sell 100% of G20 iPhones, i.e. none.",
    ],
)
def test_ordinary_prose_reaches_the_model_unchanged(text):
    assert seen_in(text) == [text]


def test_spans_follow_the_order_of_the_translation():
    assert run("From {a} to {b}", FakeModel(lambda _: "Nach X2X von X1X")).text == "Nach {b} von {a}"


def test_placeholders_without_a_name_keep_their_order():
    def swap(sentence):
        return re.sub(r"(\w+\d\w*) of (\w+\d\w*)", r"\2 of \1", sentence).upper()

    assert run("Page %d of %s", FakeModel(swap)).text == "PAGE %d OF %s"


def test_markers_stay_against_their_words():
    model = FakeModel(shout)
    assert run("Click [X0X]here[X7X] now", model).text == "CLICK [X0X]HERE[X7X] NOW"
    assert model.seen == ["Click X1X here X2X now"]


def test_tags_around_words_in_plain_text_are_markup():
    model = FakeModel(lambda _: "Jetzt Anna fragen")
    assert run("Ask <0>Anna</0> now", model).text == "Jetzt <0>Anna</0> fragen"
    assert model.seen == ["Ask Anna now"]


def test_a_stand_in_never_takes_a_name_that_the_text_uses():
    assert run("The X1X beats {x}", FakeModel(shout)).text == "THE X1X BEATS {x}"


def test_a_lost_stand_in_is_tried_again_under_another_name():
    model = FakeModel(lambda sentence: sentence.replace("X1X", "es").upper())
    assert run("Open {x} now", model).text == "OPEN {x} NOW"
    assert model.seen == ["Open X1X now", "Open Z71 now"]


@pytest.mark.parametrize("replacement", ["", r"\g<0> \g<0>"])
def test_a_model_that_drops_or_doubles_every_stand_in_loses_no_span(replacement):
    result = run("Open {x} with {y} now", FakeModel(lambda s: re.sub(r"\w+\d\w*", replacement, s).upper()))
    assert (result.text, result.warnings) == ("OPEN {x} WITH {y} NOW", ())


def test_glossary_terms_come_out_as_given():
    glossary = {"cart": "Korb", "cart page": "Korbseite", "Apple": "Apple Inc.", "C++": "C++"}
    result = run(
        "Cart page, cart, carts, Apple, apple, C++ at https://a.example/cart", FakeModel(shout), glossary=glossary
    )
    assert result.text == "Korbseite, Korb, CARTS, Apple Inc., APPLE, C++ AT https://a.example/cart"


@pytest.mark.parametrize(
    ("glossary", "message"),
    [
        ({f"term {n}": "x" for n in range(10_001)}, "10,000 terms"),
        ({"a" * 201: "x"}, "200 characters"),
        ({" ": "x"}, "needs a term"),
        ({"a": ""}, "needs a term"),
        ({"a": "x\ny"}, "one line"),
    ],
)
def test_an_unfit_glossary_is_refused(glossary, message):
    with pytest.raises(InvalidRequestError, match=message):
        Glossary(glossary, rules_for("en"))


@pytest.mark.parametrize(
    ("term", "written"),
    [
        ("cafe\u0301", "caf\xe9"),
        ("caf\xe9", "cafe\u0301"),
        ("cafe\u0301", "cafe\u0301"),
        ("driver's seat", "driver’s seat"),
        ("driver’s seat", "driver's seat"),
        ("e\u2011bike", "e-bike"),
        ("Maß", "MASS"),
    ],
)
def test_a_glossary_term_matches_however_it_was_typed(term, written):
    assert run(f"the {written} here", FakeModel(shout), glossary={term: "Wort"}).text == "THE Wort HERE"
