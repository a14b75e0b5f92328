import asyncio

import pytest

from tests.service.text.fakes import FakeModel, run, seen_in, shout
from tolka.service.pipeline.remedies import REMEDIES
from tolka.service.pipeline.tries import Tries
from tolka.service.text.formats import Format
from tolka.service.text.split.passages import SentenceSplitter


def html(text, model=None, **options):
    return run(text, model or FakeModel(shout), Format.HTML, **options).text


def test_tags_go_around_the_words_that_correspond():
    pairs = {"Ich": "I", "habe": "have", "rote": "red", "Auto": "car", "gekauft": "bought"}
    model = FakeModel(lambda _: "Ich habe das rote Auto gekauft.", pairs=pairs)
    result = html("<p>I have <i>bought</i> the <a href=x><b>red</b> car</a>.</p>", model)
    assert result == "<p>Ich habe das <a href=x><b>rote</b> Auto</a> <i>gekauft</i>.</p>"
    assert (model.seen, model.alignments) == (["I have bought the red car."], 1)


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("<b>Good morning</b>!", "Guten Morgen!", "<b>Guten Morgen</b>!"),
        ("We met <b>Ann Lee</b> there", "Dort trafen wir Ann Lee", "Dort trafen wir <b>Ann Lee</b>"),
        ("The car of <b>Ann</b>", "Anns Auto", "<b>Ann</b>s Auto"),
        ("Drink H<sub>2</sub>O", "H2O trinken", "H<sub>2</sub>O trinken"),
        ("Run <a><code>ls</code></a> now", "Jetzt X1X starten", "Jetzt <a><code>ls</code></a> starten"),
    ],
)
def test_a_plain_place_needs_no_alignment(source, translation, expected):
    model = FakeModel(lambda _: translation)
    assert (html(source, model), model.alignments) == (expected, 0)


def test_a_tag_may_span_sentences():
    assert html("One <b>two. Three. Four</b> five.") == "ONE <b>TWO. THREE. FOUR</b> FIVE."


def test_no_link_is_left_empty_when_words_merge():
    model = FakeModel(lambda sentence: {"price list": "Preisliste"}.get(sentence, sentence.upper()))
    assert html("<b>price</b> <a href=x>list</a>", model) == "<b>PRICE</b> <a href=x>LIST</a>"


@pytest.mark.parametrize(
    "kept",
    [
        "<pre>keep <b>this</b></pre>",
        "<!-- keep this -->",
        "<script>if (a < b) say('<p>keep</p>')</script>",
        "<div translate=no><div>keep</div> this</div>",
        "<span class='a notranslate' title='keep'>keep this</span>",
        "<i class='big material-symbols-outlined'>home</i>",
        "<i lang=fr>déjà vu</i>",
        "<svg><text>keep</text></svg>",
        "<![CDATA[keep > this]]><![odd]>",
    ],
)
def test_what_is_not_prose_is_kept(kept):
    assert [part.strip() for part in html(f"before {kept} after").split(kept)] == ["BEFORE", "AFTER"]


def test_translate_no_ends_with_its_element_and_can_be_undone():
    assert html("<li translate=no>one<li>two") == "<li translate=no>one<li>TWO"
    assert html("<p translate=no>one <b translate=yes>two</b> six</p>") == (
        "<p translate=no>one <b translate=yes>TWO</b> six</p>"
    )


def test_attributes_are_translated_and_lang_is_updated():
    source = "<html lang=en><img src='cat.png' alt='a cat' title=cat><textarea placeholder=\"your name\">ab</textarea>"
    expected = (
        "<html lang=de><img src='cat.png' alt='A CAT' title=\"CAT\"><textarea placeholder=\"YOUR NAME\">ab</textarea>"
    )
    assert html(source) == expected


def test_entities_keep_their_spelling():
    source = "Fish &amp; chips &ndash; 5&nbsp;km &copy; us &lt;b&gt; &#" + "9" * 5000
    assert html(source) == source.replace("Fish", "FISH").replace("chips", "CHIPS").replace("km", "KM").replace(
        "us", "US"
    )


def test_model_output_and_glossary_terms_are_escaped():
    assert html("<img alt='cat'>dog", FakeModel(lambda _: "<a b='c'>")) == (
        "<img alt='&lt;a b=&#x27;c&#x27;&gt;'>&lt;a b='c'&gt;"
    )
    assert html("our lab", glossary={"lab": "<R&D>"}) == "OUR &lt;R&amp;D&gt;"


def test_menu_items_and_lines_are_not_one_sentence():
    assert seen_in("<a>Home</a> <a>About us</a><br>Main Street<br>open on\n<br> weekdays", Format.HTML) == [
        "Home",
        "About us",
        "Main Street open on weekdays",
    ]


def test_mentions_tags_and_links_built_from_several_elements_stay_whole():
    mention = '<span class="h-card"><a href="/@ann">@<span>ann</span></a></span>'
    hashtag = '<a href="/tags/cats">#<span>cats</span></a>'
    link = '<a href="/x"><span class="invisible">https://</span><span>example.org/lo</span><span>ng</span></a>'
    model = FakeModel(shout)
    assert html(f"<p>Ask {mention} about {hashtag} at {link}</p>", model) == (
        f"<p>ASK {mention} ABOUT {hashtag} AT {link}</p>"
    )
    assert model.seen == ["Ask X1X about X2X at X3X"]


@pytest.mark.parametrize("name", ["b", "div"])
def test_deep_nesting_is_no_trouble(name):
    around = f"<{name}>" * 5000 + "{}" + f"</{name}>" * 5000
    assert html(around.format("deep down")) == around.format("DEEP DOWN")


def test_a_tagged_name_that_the_model_garbles_is_protected():
    model = FakeModel(lambda sentence: sentence.replace("We met Okafor", "We met Okapi").replace("We met", "Da war"))
    assert html("We met <b>Okafor</b>", model) == "Da war <b>Okafor</b>"


@pytest.mark.parametrize(
    ("source", "expected", "pairs"),
    [
        ("See the <b>old town</b>", "Sieh die <b>alte Stadt</b>", {"die": "town", "alte": "old", "Stadt": "town"}),
        ("Ask the <b>UN council</b>", "Frag den <b>UN-Rat</b>", {"Rat": "council"}),
        ("See <b>the town</b>", "Sieh <b>die Stadt</b>", {"die": "town", "Stadt": "town"}),
        ("I loved <b>Ann Field</b>", "Ich liebte <b>Ann Feld</b>", {"liebte": "Ann", "Feld": "Field"}),
        ("On <b>Tanna Island</b>", "Auf der <b>Insel Tanna</b>", {"der": "Tanna", "Insel": "Tanna"}),
        ("New <b>Berlin</b> flats", "Neue <b>Berliner</b> Wohnungen", {"Berliner": "flats", "Wohnungen": "Berlin"}),
    ],
)
def test_a_tag_does_not_take_in_words_that_only_look_at_its_own(source, expected, pairs):
    plain = expected.replace("<b>", "").replace("</b>", "")
    assert html(source, FakeModel(lambda sentence: plain if len(sentence) > 11 else "Anders", pairs=pairs)) == expected


def test_a_tagged_name_with_a_translation_of_its_own_gets_it():
    model = FakeModel(lambda sentence: sentence.replace("Vienna", "Wien"), pairs={"Wien": "Vienna"})
    assert html("In <b>Vienna</b>", model) == "In <b>Wien</b>"


@pytest.mark.parametrize("name", ["li", "dd"])
def test_a_sibling_ends_an_item_and_its_paragraph(name):
    assert html(f"<{name} translate=no><p>one<{name}>two") == f"<{name} translate=no><p>one<{name}>TWO"


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("<meta name=description content='{}'>", "GO ON"),
        ("<meta content='{}' property='og:title'>", "GO ON"),
        ("<input type=submit value='{}'>", "GO ON"),
        ("<meta name=robots content='{}'>", "go on"),
        ("<input type=submit name=action value='{}'>", "go on"),
        ("<input type=hidden value='{}'>", "go on"),
    ],
)
def test_descriptions_and_button_labels_are_translated_but_data_is_not(tag, expected):
    assert html(tag.format("go on")) == tag.format(expected)


@pytest.mark.parametrize("number", ["4 200", "4.200"])
def test_a_tag_never_parts_a_number(number):
    model = FakeModel(lambda _: f"Wir haben {number} Karten verkauft", pairs={"4": "sold", "Karten": "tickets"})
    assert run("We sold <b>4,200 tickets</b> today", model, Format.HTML).text == (
        f"Wir haben <b>{number} Karten</b> verkauft"
    )


def test_one_alignment_serves_both_the_tags_and_the_caller():
    model = FakeModel(lambda _: "Das rote Auto.", pairs={"rote": "red", "Auto": "car"})
    document = Format.HTML.read("<p>The <b>red</b> car.</p>", SentenceSplitter(model, "en", "de", {}))
    found = asyncio.run(Tries(model, REMEDIES, aligns=True).join(document))
    assert (found.text, len(found.links), model.alignments) == ("<p>Das <b>rote</b> Auto.</p>", 2, 1)
