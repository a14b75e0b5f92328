from pathlib import Path

import pytest

from tolka import InvalidRequestError
from tolka.teaching import corpus

PAIRS = [("A {1} car", "Ein {1} Auto"), ('Say "no"', 'Sag "nein"')]
UNIT = '<tu><tuv xml:lang="de-DE"><seg>{1}</seg></tuv><tuv xml:lang="EN-US"><seg>{0}</seg></tuv></tu>'
ESCAPED = [[f"<bpt>&lt;b></bpt>{side}".replace("{1}", '<x id="1"/>') for side in pair] for pair in PAIRS]
SIDES = "<source>{}</source><target>{}</target>"
FILES = {
    "a.tsv": 'en\tde\r\nA {1} car\tEin {1} Auto\r\n\r\n"Say ""no"""\t"Sag ""nein"""\r\nNone\t\r\n',
    "a.tmx": f"<tmx><body>{''.join(UNIT.format(*each) for each in ESCAPED)}</body></tmx>",
    "a.po": 'msgid ""\nmsgstr "Language: de\\n"\n\n#, fuzzy\nmsgid "a"\nmsgstr "b"\n\nmsgid "A {1} car"\n'
    'msgid_plural "Say \\"no\\""\nmsgstr[0] "Ein {1} Auto"\nmsgstr[1] "Sag \\"nein\\""\n',
    "a.xlf": '<xliff><file source-language="en" target-language="de">'
    + "".join(f"<trans-unit>{SIDES.format(*each)}</trans-unit>" for each in ESCAPED)
    + '<trans-unit><source>a</source><target state="needs-review-translation">b</target></trans-unit></file></xliff>',
    "a.xliff": '<xliff srcLang="en" trgLang="de"><file><unit>'
    + "".join(f"<segment>{SIDES.format(*each)}</segment>" for each in ESCAPED)
    + "</unit></file></xliff>",
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_gives_its_finished_pairs(name):
    assert corpus.from_file(FILES[name], Path(name), ("en", "de")) == PAIRS


@pytest.mark.parametrize("name", list(FILES)[1:])
def test_a_file_that_states_other_languages_is_refused(name):
    with pytest.raises(InvalidRequestError, match=f"{name}: .*fr"):
        corpus.from_file(FILES[name], Path(name), ("en", "fr"))


def test_a_line_ends_only_at_a_line_end():
    pairs = corpus.from_lines("\na\u2028b\r\nc\r\n\r\n", "\nd\ne", (Path("a"), Path("b")))
    assert pairs == [("a\u2028b", "d"), ("c", "e")]


def test_a_heading_orders_the_columns_and_a_region_or_script_chooses():
    assert corpus.from_file("German\tEnglish\nHund\tdog", Path("a.tsv"), ("en", "de")) == [("dog", "Hund")]
    sides = {"zh-CN": "软件", "zh-TW": "軟體", "pt-PT": "autocarro", "pt-BR": "ônibus"}
    unit = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in sides.items())
    assert corpus.from_file(f"<tmx><tu>{unit}</tu></tmx>", Path("a.tmx"), ("zh-Hant", "pt-BR")) == [("軟體", "ônibus")]


def test_the_singular_is_the_form_for_one():
    header = 'msgid ""\nmsgstr "Plural-Forms: nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;"\n'
    entry = 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] "none"\nmsgstr[1] "one"\nmsgstr[2] "more"\n'
    assert corpus.from_file(header + entry, Path("a.po"), ("en", "ar")) == [("a", "one"), ("b", "more")]


def test_quotes_around_every_cell_are_no_part_of_the_text():
    assert corpus.from_file('"dog"\t"Hund"\n', Path("a.tsv"), ("en", "de")) == [("dog", "Hund")]
