"""What a text may cost. Work is counted in calls and bytes, so the speed of the machine plays no part."""

import asyncio
import cProfile
import tracemalloc
from contextlib import suppress
from itertools import islice

import pytest

from tests.service.text.fakes import FakeModel, reverse, run, shout
from tests.service.text.shapes import VALUES, Shape, shapes, shapes_of
from tolka.service.errors import InvalidRequestError
from tolka.service.pipeline.remedies import REMEDIES
from tolka.service.pipeline.tries import Tries
from tolka.service.text import budget as budgets
from tolka.service.text import units
from tolka.service.text.budget import Budget
from tolka.service.text.document import size_of
from tolka.service.text.formats import Format, Layout
from tolka.service.text.formats.html_tokens import find_markup
from tolka.service.text.protect.patterns import find_protected
from tolka.service.text.rules import rules_for
from tolka.service.text.sampling import sample_words
from tolka.service.text.split.passages import SentenceSplitter
from tolka.service.text.units import Thrifty
from tolka.service.text.values import slips, warm_up

GLOSSARY = {"ab": "x&*", "the house": "Haus"}
CUE = "1\n00:00:01,000 --> 00:00:02,000\n"
WIDE_TABLE = "|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "a\n" * 300 + "\n"
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))]
SIZE = 1 << 15


@pytest.fixture
def small_mebibyte(monkeypatch):
    """Scales the floors down, so that a text of `SIZE` meets the budget as one of 1 MiB does."""
    monkeypatch.setattr(budgets, "_SMALLEST_CHARACTERS", SIZE)
    monkeypatch.setattr(budgets, "_FREE_PIECES", budgets._FREE_PIECES // 32)
    monkeypatch.setattr(budgets, "_FREE_STEPS", budgets._FREE_STEPS // 32)


def read(text, format, glossary=None, budget=None, way=lambda splitter: splitter):
    budget = budget or Budget(len(text), bounded=True)
    return budget.run(lambda: format.read(text, way(SentenceSplitter(FakeModel(), "en", "de", glossary or {}))))


def calls(work):
    with cProfile.Profile() as profile, suppress(InvalidRequestError):
        work()
    return sum(each.callcount for each in profile.getstats())


def peak_bytes(work):
    tracemalloc.start()
    try:
        with suppress(InvalidRequestError):
            work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format", [each for each in Format if each.layout is Layout.PROSE])
def test_any_shape_comes_back_whole_in_linear_work(format, seed):
    for shape in islice(shapes(format, seed), 25):
        text = shape.text(40)
        with suppress(InvalidRequestError):
            assert run(text, FakeModel(), format).text == text, shape
            run(text, FakeModel(reverse), format, GLOSSARY)
        small, large = (calls(lambda: read(shape.text(size), format, GLOSSARY)) for size in (300, 1200))  # noqa: B023
        assert large < 9 * small + 5000, shape  # quadratic is 16; halving a long sentence adds a logarithm


@pytest.mark.parametrize("seed", SEEDS)
def test_any_run_of_values_is_checked_in_linear_work(seed):
    warm_up({"en", "de", "zh"})
    known = [
        Shape("", piece, "", "", "") for piece in ("24 ", "1 p.m. EST ", "Tue, May 3rd ", "2026-03-04 ", "three, ")
    ]
    sources, targets = [*known, *islice(shapes_of(VALUES, seed), 40)], shapes_of(VALUES, -1 - seed)
    for index, (source, target) in enumerate(zip(sources, targets, strict=False)):
        rules = rules_for("en"), rules_for(("de", "zh")[index % 2])
        _, small, large = (
            calls(lambda: list(slips(source.text(size), target.text(size), *rules)))  # noqa: B023
            for size in (40, 250, 1000)
        )
        assert large < 7 * small + 2000, (source, target)


def test_a_number_too_long_to_write_is_kept_as_it_stands():
    number = "99999999999999999999.99999999999999999999"
    assert list(slips(number, "nichts", rules_for("en"), rules_for("de"))) == [(0, len(number), None, None)]


@pytest.mark.parametrize(
    "text", [WIDE_TABLE * 4, "> # a\nb\n" * 800, "$$ a\n\n" * 1000], ids=["table", "quote", "math"]
)
def test_markdown_past_its_steps_is_refused(text):
    def attempt():
        with pytest.raises(InvalidRequestError, match="more than 16 steps for each character"):
            read(text, Format.MARKDOWN)

    assert calls(attempt) < 200 * len(text)


def test_glossary_terms_that_start_alike_are_charged():
    with pytest.raises(InvalidRequestError, match="terms that start alike"):
        read("ab " * 2000, Format.TEXT, {f"ab {'c' * length}": "x" for length in range(1, 190)})


@pytest.mark.parametrize("format", [each for each in Format if each.layout is Layout.PROSE])
def test_a_cancelled_budget_stops_the_reader(format):
    text = f"{CUE}<b>The house.</b>\n\n" * 500
    read(text[:100], format)
    (budget := Budget(len(text))).cancel()

    def attempt():
        with pytest.raises(asyncio.CancelledError):
            read(text, format, budget=budget)

    assert calls(attempt) < len(text)  # to read it all takes several calls for each character


@pytest.mark.parametrize("versions", [1, 8])
def test_the_answer_may_grow_by_twice_the_request(small_mebibyte, versions):
    def grown(terms):
        text = "The ab\n\n" * terms
        return read(
            text, Format.MARKDOWN, {"ab": "*" * 200}, Budget(len(text), bounded=True, versions=versions), Thrifty
        )

    assert grown(2 * SIZE // 410 // versions)
    with pytest.raises(InvalidRequestError, match="answer would be too large"):
        grown(2 * SIZE // 398 // versions + 1)


def test_in_process_only_steps_are_limited(small_mebibyte):
    text = "Go\n" * 5000
    assert len(read(text, Format.TEXT, budget=Budget(len(text)))) == 10_000
    with pytest.raises(InvalidRequestError, match="too many sentences"):
        read(text, Format.TEXT)


@pytest.mark.parametrize(
    ("format", "head", "piece"),
    [
        (Format.TEXT, "", "Go\n"),
        (Format.TEXT, "", "ab %s "),
        (Format.TEXT, "", "*ab* "),
        (Format.HTML, "", "<b>ab"),
        (Format.HTML, "", "<p title=ab>"),
        (Format.HTML, "", "ab\t"),
        (Format.MARKDOWN, "", "*a"),
        (Format.MARKDOWN, "ab", "*"),
        (Format.MARKDOWN, "", "# Go\n"),
        (Format.SUBTITLES, CUE, "ab\n"),
    ],
)
def test_reading_takes_at_most_90_bytes_for_each_character(small_mebibyte, format, head, piece):
    read(head + piece * 3, format)
    assert peak_bytes(lambda: read(head + piece * (SIZE // len(piece)), format)) < 90 * SIZE


@pytest.mark.parametrize(
    ("find", "head", "piece"),
    [
        (find_markup, "<b", " a"),
        (find_markup, "</b", "/"),
        (find_protected, "", "The house "),
        (find_protected, "http://", "a."),
    ],
)
def test_patterns_keep_no_long_way_back(find, head, piece):
    text = head + piece * (SIZE // len(piece)) + ">"
    assert peak_bytes(lambda: sum(1 for _ in find(text))) < 30 * SIZE


@pytest.mark.parametrize(
    ("format", "head", "piece"),
    [
        (Format.TEXT, "", "Good night\n"),
        (Format.HTML, "<table>", "<tr><td>1024</td><td>Open</td><td>Yes</td></tr>\n"),
        (Format.MARKDOWN, "|a|b|c|\n|-|-|-|\n", "| 1024 | Green house | Open |\n"),
        (Format.MARKDOWN, "|a|b|c|d|\n|-|-|-|-|\n", "|1|22||3.5|\n"),
        (Format.MARKDOWN, "", "".join(f"{'  ' * depth}- An item\n" for depth in range(40))),
        (Format.MARKDOWN, "", "".join(f"{'> ' * depth}A reply\n" for depth in range(30)) + "\n"),
        (Format.MARKDOWN, "", "## Use\n\nRun `make`, and see the [**manual**](docs/a.md).\n\n- [x] It works\n\n"),
        (Format.SUBTITLES, "", f"{CUE}<i>Come in.</i>\n- Thank you.\n\n"),
    ],
    ids=["lines", "HTML table", "table", "table of numbers", "deep list", "deep quotes", "README", "subtitles"],
)
def test_ordinary_documents_of_the_largest_size_are_within_budget(small_mebibyte, format, head, piece):
    assert read(head + piece * (SIZE // len(piece)), format)


@pytest.mark.parametrize(
    ("format", "head", "row"),
    [(Format.TEXT, "", "Yes\tNo\t7\n"), (Format.MARKDOWN, "|a|b|\n|-|-|\n", "| Yes | No |\n")],
)
def test_a_table_of_short_cells_is_within_budget_since_equal_ones_are_shared(small_mebibyte, format, head, row):
    text = head + row * (SIZE // len(row))
    assert size_of(read(text, format, way=Thrifty)) == len(text)


def test_detection_may_read_the_start_of_a_text_twice():
    text = "The list\n\n" + "- 1\n" * 5100
    assert Budget(len(text)).run(lambda: sample_words(text, Format.MARKDOWN)).startswith("The list")


def test_a_table_of_different_cells_is_within_budget_since_most_wait(small_mebibyte, monkeypatch):
    monkeypatch.setattr(units, "_MOST_SHARED", units._MOST_SHARED // 32)
    text = "|a|b|\n|-|-|\n" + "".join(f"|Room {row}|Go {row}|\n" for row in range(SIZE // 20))
    document = read(text, Format.MARKDOWN, way=lambda splitter: Thrifty(splitter, may_wait=True))
    assert asyncio.run(Tries(FakeModel(shout), REMEDIES).join(document)).text == text[:6] + text[6:].upper()
