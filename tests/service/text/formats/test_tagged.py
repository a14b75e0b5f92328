import pytest

from tests.service.text.fakes import FakeModel, run, shout
from tolka import Format, InvalidRequestError
from tolka.service.text.formats.tagged import xml_as_html


def translated(text, model, blocks=(), inline=(), by_outline=True):
    page, back = xml_as_html(text, ["keep"], blocks, inline, by_outline)
    return back(run(page, model, Format.HTML).text)


@pytest.mark.parametrize(
    ("text", "options", "sentences"),
    [
        ("<p>the car</p><p>is red</p>", {}, ["the car", "is red"]),
        ("<p>the car </p><p>is red</p>", {"inline": ["p"]}, ["the car is red"]),
        ("<p>the car </p><p>is red</p>", {"by_outline": False}, ["the car is red"]),
        ("the <script>car</script> is <keep>x y</keep> red", {}, ["the car is X1X red"]),
        ("the car<br/>is red", {"blocks": ["br"]}, ["the car", "is red"]),
        ('<?xml version="1.0"?>\n<a b="c &gt; d">you &amp; me<!-- no --></a>\n', {}, ["you & me"]),
    ],
)
def test_its_caller_says_which_tags_part_sentences(text, options, sentences):
    assert translated(text, FakeModel(), **options) == text
    translated(text, model := FakeModel(shout), **options)
    assert model.seen == sentences


def test_character_data_is_translated_and_broken_xml_refused():
    assert translated("<a><![CDATA[you & me]]></a>", FakeModel(shout)) == "<a>YOU &amp; ME</a>"
    with pytest.raises(InvalidRequestError, match="line 2"):
        translated("<a>\n</b>", FakeModel())
