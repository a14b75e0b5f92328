"""Whatever is done to a file, it is translated or refused: no reader crashes, and none spoils a sound file."""

import json
import random
from contextlib import suppress
from xml.parsers import expat

import pytest
import yaml

from tests.service.text.fakes import FakeModel, reverse, run
from tests.service.text.formats.catalogues.test_catalogues import POT, SAMPLES
from tests.service.text.formats.office.documents import archive, parts_of
from tests.service.text.formats.office.test_office import field, samples, translated
from tests.service.text.formats.sites.test_sites import PAGES, SUBTITLES
from tolka import Format, InvalidRequestError

ROUNDS = 60
XLIFF = '<xliff version="1.2"><file><body><trans-unit><source>a <g id="1">big</g> cat<x/></source><target/></trans-unit></body></file></xliff>'  # noqa: E501
PLURALS = (
    '{"a_one": "one cat", "a_other": "{{count}} cats", "b": "{n, plural, =0 {no cat} one {# cat} other {# cats}}"}'
)
SEEDS = {format: [source] for format, (source, _) in SAMPLES.items()} | {
    Format.PO: [POT],
    Format.XLIFF: [XLIFF],
    Format.MARKDOWN: PAGES,
    Format.SUBTITLES: SUBTITLES,
}
SEEDS[Format.JSON].append(PLURALS)
SEEDS[Format.YAML].append("en:\n  a:\n    one: one cat\n    other: many cats\n  b: {one: a cat, other: cats}\n")


def check_xml(text):
    parser = expat.ParserCreate()
    parser.DefaultHandler = len
    parser.Parse(text, True)


CHECKS = {
    Format.JSON: json.loads,
    Format.YAML: lambda text: list(yaml.parse(text)),
    Format.XLIFF: check_xml,
    Format.ANDROID: check_xml,
}


def mutated(text, choose):
    for _ in range(choose.randint(1, 3)):
        start, other = choose.randrange(len(text) + 1), choose.randrange(len(text) + 1)
        piece = text[other : other + choose.choice([0, 1, 2, 5, 30])]
        text = text[:start] + piece + text[start + choose.choice([0, 0, 1, 4]) :]
    return text


@pytest.mark.parametrize("format", SEEDS)
def test_a_text(format):
    choose, accepted = random.Random(0), 0
    for _ in range(ROUNDS):
        with suppress(InvalidRequestError):
            found = run(mutated(choose.choice(SEEDS[format]), choose), FakeModel(reverse), format, target="ro").text
            CHECKS.get(format, str)(found)
            accepted += 1
    assert accepted


@pytest.mark.parametrize("format", samples(str))
def test_an_archive(format):
    choose, accepted = random.Random(0), 0
    for _ in range(ROUNDS):
        parts = samples(str)[format]
        name = choose.choice([each for each in parts if each.endswith((".xml", ".opf"))])
        parts[name] = mutated(parts[name].replace("</w:p>", field("HYPERLINK a", "a link") + "</w:p>"), choose)
        content = archive(parts)
        if not choose.randrange(4):
            content = mutated(content.decode("latin-1"), choose).encode("latin-1")
        with suppress(InvalidRequestError):
            if (found := parts_of(translated(content, format, FakeModel(reverse))).get(name, parts[name])) != parts[
                name
            ]:
                check_xml(found)
            accepted += 1
    assert accepted
