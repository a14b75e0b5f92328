"""Any document comes back whole from a model that changes nothing, and keeps its structure whatever a model says."""

import re
from collections import Counter
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.service.text.fakes import FakeModel, reverse, run, shout
from tolka.service.text.formats import Format

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)

PROSE = [
    *["the cat", "Anna", "sleeps", "Good morning", "STOP NOW", "Dr.", "27", "1,500", "出口", "Łódź", "e\u0301te\u0301"],
    *[
        " ",
        " ",
        " ",
        " ",
        " ",
        ". ",
        ", ",
        "? ",
        "!",
        "  ",
        "\t",
        "\xa0",
        "\xad",
        "…",
        "“",
        "”",
        "(",
        ")",
        " - ",
        "\ufffc",
    ],
    *["{name}", "%s", "https://example.org/a_b?c=1", "@ann", "#tag", "🙂", "X1X", "[X7X]", "&amp;", "&nbsp;", "&"],
]
LINES = ["\n", "\n", "\r\n", "\n\n", "\r"]
HTML = [
    *["<b>", "</b>", "<i>", "</i>", "<p>", "</p>", "<br>", "<li>", "<a href='?a&b' title='the cat'>", "</a>", "&lt;"],
    *["<img alt=cat>", '<img alt="Good morning">', "<code>", "</code>", "<span translate=no>", "</span>", "<!-- a -->"],
    "<script>if (a<b) go()</script>",
]
BROKEN_HTML = ["<", ">", "<!", "<![", "<!--", "<a b='", "</", "&#", "<?", "<script>", "<title>", "\0"]
MARKDOWN = [
    *[
        "*",
        "**",
        "_",
        "~~",
        "`",
        "`code`",
        "[",
        "]",
        "](/url)",
        "![cat](a.png)",
        "[ref]",
        "\n\n[ref]: /target\n\n",
        "\\*",
    ],
    *["\n# ", "\n- ", "\n1. ", "\n> ", "\n    ", "\n```\n", "\n---\n", "  \n", "<http://a.bc>", " | ", "\\|", "\\"],
    *["\n\n| one | two |\n|---|---|\n| ", " **big dog** ", " [the link](/u) ", " *a **b** c* "],
]
CUES = ["<i>", "</i>", "<v Ann>", "{\\an8}", "<00:01.000>", "\n", "\n- ", "♪", "JOE: "]
HOSTILE = [
    *[
        "<script>",
        "</p>",
        "](",
        "-->",
        "<!--",
        "**",
        "_",
        "`",
        "[x](y)",
        "![",
        "|",
        "\n\n",
        "\n# ",
        "- ",
        "1. ",
        "> ",
        "#",
    ],
    *[
        '"',
        "'",
        " onload=",
        "&lt;",
        "\\",
        "~~~",
        "===",
        "00:00:01,000 --> 00:00:02,000",
        "{\\b1}",
        " word ",
        " X1X ",
        "!",
    ],
]


def joined(*groups: list[str], most: int = 30) -> st.SearchStrategy[str]:
    return st.lists(st.sampled_from([item for group in groups for item in group]), max_size=most).map("".join)


@st.composite
def subtitles(draw: st.DrawFn) -> str:
    texts = draw(st.lists(joined(PROSE, CUES, most=10), min_size=1, max_size=4))
    cues = [f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n" for n, text in enumerate(texts, 1)]
    document = draw(st.sampled_from(["", "\ufeff", "WEBVTT\n\n"])) + "\n".join(cues)
    return document.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@st.composite
def models(draw: st.DrawFn) -> FakeModel:
    hostile = draw(joined(HOSTILE, most=5))
    functions = [shout, reverse, lambda _: f"{hostile}x", lambda s: f"{hostile} {s}{hostile}"]
    return FakeModel(draw(st.sampled_from(functions)))


DOCUMENTS = {
    Format.TEXT: st.text() | joined(PROSE, LINES, HTML),
    Format.HTML: st.text() | joined(PROSE, LINES, HTML, BROKEN_HTML),
    Format.MARKDOWN: st.text() | joined(PROSE, LINES, MARKDOWN) | joined(PROSE, LINES, MARKDOWN, HTML, BROKEN_HTML),
    Format.SUBTITLES: subtitles(),
}


@pytest.mark.parametrize("format", DOCUMENTS)
@quick
@given(data=st.data(), max_tokens=st.sampled_from([4, 200]))
def test_a_model_that_changes_nothing_gives_the_document_back(format, data, max_tokens):
    document = data.draw(DOCUMENTS[format])
    assert run(document, FakeModel(max_tokens=max_tokens), format).text == document


@quick
@given(joined(PROSE, LINES), models())
def test_plain_text_keeps_its_line_ends_and_protected_spans(document, model):
    result = run(document, model).text
    assert re.findall(r"\r\n|[\r\n]", result) == re.findall(r"\r\n|[\r\n]", document)
    for protected in ("{name}", "%s", "🙂", "[X7X]", "Łódź", "出口", "https://example.org/a_b?c=1"):
        assert result.count(protected) == document.count(protected)


class _Structure(HTMLParser):
    def __init__(self, document: str) -> None:
        super().__init__()
        self.found: Counter[object] = Counter()
        self.feed(document)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.found[tag, tuple(name if name in ("alt", "title") else (name, value) for name, value in attrs)] += 1

    def handle_endtag(self, tag):
        self.found[tag] += 1

    def handle_comment(self, data):
        self.found["comment", data] += 1


@quick
@given(joined(PROSE, LINES, HTML), models())
def test_html_keeps_its_structure(document, model):
    assert _Structure(run(document, model, Format.HTML).text).found == _Structure(document).found


def _markdown_structure(document: str) -> list[object]:
    return [
        (
            token.type,
            token.content if token.type in ("fence", "code_block") else None,
            Counter(
                (child.type, child.attrs.get("href"), child.attrs.get("src"))
                for child in token.children or []
                if child.type != "text"
            ),
        )
        for token in MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(document)
    ]


@settings(quick, max_examples=300)
@given(joined(PROSE, LINES, MARKDOWN), models())
def test_markdown_keeps_its_structure(document, model):
    assert _markdown_structure(run(document, model, Format.MARKDOWN).text) == _markdown_structure(document)


def _cue_structure(document: str) -> list[object]:
    return [
        (lines[:2], [bool(line.strip()) for line in lines], sorted(re.findall(r"<[^>]*>|\{\\.*?\}|-->", block)))
        for block in re.split(r"\r?\n\r?\n(?=\d\r?\n00:)", document)
        for lines in [re.split(r"\r?\n", block)]
    ]


@quick
@given(subtitles(), models())
def test_subtitles_keep_their_cues(document, model):
    assert _cue_structure(run(document, model, Format.SUBTITLES).text) == _cue_structure(document)
