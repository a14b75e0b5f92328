from pathlib import Path

import pytest

from tolka import InvalidRequestError
from tolka.teaching import corpus

PAIRS = [("A <b>red</b> car", "Ein <b>rotes</b> Auto"), ('Say "no"', 'Sag "nein"')]
UNIT = '<tu><tuv xml:lang="de-DE"><seg>{1}</seg></tuv><tuv xml:lang="EN-US"><seg>{0}</seg></tuv></tu>'
ESCAPED = [
    [side.replace("<b>", "<bpt>&lt;b></bpt>").replace("</b>", "<ept>&lt;/b></ept>") for side in pair] for pair in PAIRS
]
SIDES = "<source>{}</source><target>{}</target>"
FILES = {
    "a.tsv": 'en\tde\r\nA <b>red</b> car\tEin <b>rotes</b> Auto\r\n\r\n"Say ""no"""\t"Sag ""nein"""\r\nNone\t\r\n',
    "a.tmx": f"<tmx><body>{''.join(UNIT.format(*each) for each in ESCAPED)}</body></tmx>",
    "a.po": 'msgid ""\nmsgstr "Language: de\\n"\n\n#, fuzzy\nmsgid "a"\nmsgstr "b"\n\nmsgid "A <b>red</b> car"\n'
    'msgid_plural "Say \\"no\\""\nmsgstr[0] "Ein <b>rotes</b> Auto"\nmsgstr[1] "Sag \\"nein\\""\n',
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
