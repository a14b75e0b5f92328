import random
from contextlib import suppress

import pytest

from tolka.cli.glossary_file import read_glossary
from tolka.service.errors import InvalidRequestError

TERMS = {"pull request": "Pull-Request", "Smith, Jones": "Müller & Co"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.tsv", "pull request\tPull-Request\nSmith, Jones\tMüller & Co\n"),
        ("terms.csv", '\ufeffSource,Target\r\npull request,Pull-Request\r\n"Smith, Jones",Müller & Co'),
        ("terms.csv", "en;de-DE;\n;;\npull request;Pull-Request;\nSmith, Jones;Müller & Co;\n"),
        ("terms.txt", "# agreed in May\n\npull request = Pull-Request\nSmith, Jones = Müller & Co\n"),
        ("terms.csv", "sep=;\nMy terms;;\nNote;Target;Source\n;Pull-Request;pull request\nx;Müller & Co;Smith, Jones"),
        ("terms.tsv", "fr\tde\ten\nPR\tPull-Request\tpull request\n\tMüller & Co\tSmith, Jones\n"),
        ("terms.JSON", '\ufeff{"pull request": "Pull-Request", "Smith, Jones": "Müller & Co"}'),
    ],
)
def test_glossaries_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_glossary(tmp_path / name, "en", "de") == TERMS


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("terms.csv", "house,Haus\ngarden\n", "line 2"),
        ("terms.csv", "house,Haus\nroof,Dach\ngarden,Garten,noun\n", "line 3"),
        ("terms.csv", 'house,"Haus\ngarden,Garten\n', "line"),
        ("terms.csv", "house,Haus\nhouse,Villa\n", "line 2"),
        ("terms.csv", "source,target\n", "no terms"),
        ("terms.json", '{"house": ', "line 1"),
        ("terms.json", '[["house", "Haus"]]', "one object"),
        pytest.param("terms.json", "[" * 100_000, "one object", id="nested"),
        pytest.param("terms.json", '{"house": ' + "1" * 5000 + "}", "one object", id="long number"),
    ],
)
def test_an_unclear_glossary_is_refused_with_its_place(tmp_path, name, content, named):
    (tmp_path / name).write_text(content)
    with pytest.raises(InvalidRequestError, match=named):
        read_glossary(tmp_path / name, "en", "de")


@pytest.mark.parametrize("name", ["terms.csv", "terms.json"])
def test_any_file_gives_terms_or_a_refusal(tmp_path, name):
    chance = random.Random(0)
    marks = [
        *'\t,;="\n\n\r{}[]:\\ é1-',
        "house",
        "source",
        "target",
        "en",
        "de",
        "x-",
        "# ",
        "sep=",
        "a,b\n",
        '{"a":"b"}',
    ]
    glossaries = []
    for _ in range(500):
        (tmp_path / name).write_text("".join(chance.choices(marks, k=chance.randint(1, 9))), "utf-8")
        with suppress(InvalidRequestError):
            glossaries.append(read_glossary(tmp_path / name, chance.choice(["en", None]), "de"))
    assert glossaries and all(term and translation for each in glossaries for term, translation in each.items())


@pytest.mark.parametrize(
    ("name", "text", "cause"), [("shop.csv", "a,b", "languages"), ("a.en.de.csv", "a," + "b" * 300, "longer")]
)
def test_a_bad_file_in_a_server_s_folder_stops_its_start(tolka, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    done = tolka("serve", "--glossary-dir=.", "--device=cpu")
    assert done.returncode == 2 and name in done.stderr and cause in done.stderr
