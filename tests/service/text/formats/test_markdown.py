import pytest

from tests.service.text.fakes import FakeModel, run, seen_in, shout
from tolka.service.errors import InvalidRequestError
from tolka.service.text.formats import Format


def markdown(text, model=None):
    return run(text, model or FakeModel(shout), Format.MARKDOWN).text


def test_front_matter_is_kept_whatever_the_line_ends():
    for end in ("\n", "\r\n", "\r"):
        assert markdown(end.join(["---", "slug: keep", "---", "Some words"])).split(end)[1::2] == [
            "slug: keep",
            "SOME WORDS",
        ]


DOCUMENT = """\
---
slug: keep
---
# «A heading» #

«Underlined»
---

> [!NOTE]
> «Some» **«bold»** «and» `code` «with a» [«link»](/keep "keep") «that
> wraps around».[^1] ![«a cat»](cat.png) <https://keep.example>

1. «First»  \n   «Broken by hand»
   - [ ] «nested» $a+b$ «sum» <kbd>keep</kbd>

| «name» | «use» |
|:--|--:|
| `a\\|b` | «one» \\| «two» |

```keep
keep
```

    keep

<details><summary>«More»</summary>

«see» [«this»][ref]

[ref]: /keep
[^1]: «A note».
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_prose_changes(line_end):
    parts = DOCUMENT.replace("\n", line_end).replace("»", "«").split("«")
    expected = "".join(part.upper() if index % 2 else part for index, part in enumerate(parts))
    assert markdown("".join(parts)) == expected


def test_wrapped_lines_are_one_paragraph():
    assert seen_in("> The *old\n> bridge* is\nclosed. Go\n> back.", Format.MARKDOWN) == [
        "The old bridge is closed.",
        "Go back.",
    ]


def test_a_line_break_may_move_out_of_a_link():
    model = FakeModel(lambda _: "Ann Lee haben wir gestern dort getroffen")
    assert markdown("Yesterday we met [Ann\nLee](/a)", model) == "[Ann Lee](/a) haben wir gestern dort\ngetroffen"


def test_a_link_named_by_its_text_keeps_its_definition():
    assert markdown("Read [the guide].\n\n[the guide]: /g") == "READ [THE GUIDE][the guide].\n\n[the guide]: /g"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("1. Mai", "1\\. Mai"),
        ("# a *b* [c](d)", "\\# a \\*b\\* \\[c\\](d)"),
        ("Platz #1 kostet 5 $.", "Platz #1 kostet 5 $."),
        (": so", ": so"),
        ("C# & a_b - 5 > 3!", "C# & a_b - 5 > 3!"),
    ],
)
def test_output_is_escaped_where_it_could_be_markup(output, expected):
    assert markdown("the first of May", FakeModel(lambda _: output)) == expected


def test_markup_that_would_change_its_meaning_stays_in_place():
    model = FakeModel(lambda sentence: {"see Anna": "siehe!Anna"}.get(sentence, sentence.upper()))
    assert markdown("see [Anna](/a)", model) == "SEE [ANNA](/a)"


def test_deep_nesting_is_refused():
    with pytest.raises(InvalidRequestError, match="100 levels"):
        markdown("> " * 100 + "deep down")


def test_translate_no_lasts_across_blank_lines():
    kept = '<div translate="no">\n\n# Keep\n\nkeep *this* ![and this](a.png)\n\n</div>'
    assert markdown(f"before\n\n{kept}\n\nafter") == f"BEFORE\n\n{kept}\n\nAFTER"


def test_a_tag_left_open_in_a_paragraph_ends_with_it():
    assert markdown("use <code>this\n\nthen go") == "USE <code>this\n\nTHEN GO"
