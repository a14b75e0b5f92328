# ruff: noqa: E501 (a file's line is shown whole)
"""Each kind of catalogue, through a model that shouts, so that what reached it shows."""

import gettext
import io
import json
import subprocess

import pytest
import yaml

from tests.deploy.programs import program
from tests.service.text.fakes import FakeModel, run, shout
from tolka import Format, InvalidRequestError

POT = """\
# A comment.
msgid ""
msgstr ""
"Project-Id-Version: shop 1\\n"
"PO-Revision-Date: 2026-01-01 00:00+0000\\n"
"Last-Translator: none\\n"
"Language-Team: none\\n"
"Language: \\n"
"MIME-Version: 1.0\\n"
"Content-Type: text/plain; charset=CHARSET\\n"
"Content-Transfer-Encoding: 8bit\\n"

#: shop.c:3
#, c-format
msgid "Say \\"hello\\" to %s\\n"
msgstr ""

msgctxt "menu"
msgid "Open"
msgstr "Deschide"

#, c-format
msgid "%d new file"
msgid_plural "%d new files"
msgstr[0] ""
msgstr[1] ""

msgid ""
"First line.\\n"
"Second line."
msgstr ""

#~ msgid "Gone"
#~ msgstr ""
"""

SAMPLES = {
    Format.JSON: (
        '{\n\t"save": "Save <b>the {{name}}</b> \\"now\\"",\n\t"n": [1, "two cats", true],\n\t"@save": {"description": "a note"}\n}',
        '{\n\t"save": "SAVE <b>THE {{name}}</b> \\"NOW\\"",\n\t"n": [1, "TWO CATS", true],\n\t"@save": {"description": "a note"}\n}',
    ),
    Format.YAML: (
        "# note\nmenu:\n  open: Open it # why\n  it: 'It''s %{name}'\n  on: yes\n  long: |\n    One line.\n    Next line.\n  a: &x \"go on\"\n  b: *x\n",
        "# note\nmenu:\n  open: OPEN IT # why\n  it: 'IT''S %{name}'\n  on: yes\n  long: |\n    ONE LINE.\n    NEXT LINE.\n  a: &x \"GO ON\"\n  b: *x\n",
    ),
    Format.ANDROID: (
        '<!DOCTYPE resources [<!ENTITY app "shop">]><resources>\n <string name="a">Don\\\'t <b>tell</b> <xliff:g id="n">%1$s</xliff:g> &amp; &app;</string>'
        '<string name="b" translatable="false">as is</string><string name="c">@string/a</string>'
        '<string-array name="d"><item>"  red  "</item></string-array><string name="e"><![CDATA[See <a href=\\"x\\">this</a>]]></string></resources>',
        '<!DOCTYPE resources [<!ENTITY app "shop">]><resources>\n <string name="a">DON\\\'T <b>TELL</b> <xliff:g id="n">%1$s</xliff:g> &amp; &app;</string>'
        '<string name="b" translatable="false">as is</string><string name="c">@string/a</string>'
        '<string-array name="d"><item>"  RED  "</item></string-array><string name="e"><![CDATA[SEE <a href=\\"x\\">THIS</a>]]></string></resources>',
    ),
    Format.PROPERTIES: (
        "# a note\r\nkey\\ one = It''s {0} now\r\nlong:first \\\r\n    second\\nthird\r\nempty=\r\nc caf\\u00e9 open\r\n",
        "# a note\r\nkey\\ one = IT''S {0} NOW\r\nlong:FIRST SECOND\\nTHIRD\r\nempty=\r\nc CAF\\u00c9 OPEN\r\n",
    ),
    Format.STRINGS: (
        '/* a "note" */\n"open it" = "Open \\"%@\\" now\\n";\n// more\nkey = "Close";\n',
        '/* a "note" */\n"open it" = "OPEN \\"%@\\" NOW\\n";\n// more\nkey = "CLOSE";\n',
    ),
}


def translated(text, format, target="de", model=None):
    return run(text, model or FakeModel(shout), format, target=target).text


@pytest.mark.parametrize("format", SAMPLES)
def test_only_values_are_translated(format):
    assert translated(SAMPLES[format][0], format) == SAMPLES[format][1]


@pytest.mark.parametrize("format", SAMPLES)
def test_a_model_that_copies_gives_the_file_back(format):
    assert translated(SAMPLES[format][0], format, model=FakeModel()) == SAMPLES[format][0]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_gettext_accepts_a_filled_template(newline):
    model = FakeModel(shout)
    po = translated(POT.replace("\n", newline), Format.PO, "ro", model)
    assert po.count("\n") == po.count(newline) and po.count("fuzzy") == 3
    assert {"1 new file", "2 new files", "20 new files"} <= set(model.seen)
    compiled = subprocess.run(
        [program("msgfmt"), "--check", "--use-fuzzy", "-o-", "-"], input=po.encode(), capture_output=True
    )
    assert (compiled.returncode, compiled.stderr) == (0, b"")
    catalogue = gettext.GNUTranslations(io.BytesIO(compiled.stdout))
    assert catalogue.info()["language"] == "ro" and "nplurals=3" in catalogue.info()["plural-forms"]
    assert catalogue.gettext('Say "hello" to %s\n') == 'SAY "HELLO" TO %s\n'
    assert catalogue.pgettext("menu", "Open") == "Deschide"
    assert [catalogue.ngettext("%d new file", "", n) for n in (1, 20)] == ["%d NEW FILE", "%d NEW FILES"]
    assert translated(po, Format.PO, "ro") == po


def test_a_catalogue_of_another_language_is_refused():
    with pytest.raises(InvalidRequestError, match="has translations into 'fr'"):
        translated(POT.replace("Language: ", "Language: fr"), Format.PO)


def in_romanian(text):
    number, noun = text.split()
    return f"{number} " + ("fișier" if noun == "file" else "de fișiere" if number == "20" else "fișiere")


def test_plural_forms_are_the_target_s_and_agree_with_their_count():
    def forms(count):
        return {"one": f"{count} fișier", "few": f"{count} fișiere", "other": f"{count} de fișiere"}

    def romanian(text, format):
        return translated(text, format, "ro", FakeModel(in_romanian))

    i18next = romanian('{"f_one": "{{count}} file", "f_other": "{{count}} files"}', Format.JSON)
    assert json.loads(i18next) == {f"f_{name}": text for name, text in forms("{{count}}").items()}
    rails = romanian('en:\n  f:\n    one: "%{count} file"\n    other: "%{count} files"\n', Format.YAML)
    assert yaml.safe_load(rails) == {"ro": {"f": forms("%{count}")}}
    arb = romanian('{"@@locale": "en", "f": "{n, plural, one {# file} other {# files}}"}', Format.JSON)
    icu = "{n, plural, one {# fișier} few {# fișiere} other {# de fișiere}}"
    assert json.loads(arb) == {"@@locale": "ro", "f": icu}
    items = '\n <item quantity="{}">{}</item>'.format
    android = (
        f'<resources><plurals name="f">{items("one", "%d file")}{items("other", "%d files")}</plurals></resources>'
    )
    assert "".join(items(*each) for each in forms("%d").items()) in romanian(android, Format.ANDROID)


def test_a_language_with_one_form_gets_one():
    assert translated('{"f_one": "a cat", "f_other": "cats"}', Format.JSON, "ja") == '{"f_other": "CATS"}'


@pytest.mark.parametrize("output", ["no", "12", "Achtung: ja", "a # b", "- x", "@du", 'Er\'s \\ "da" <&> ]]>'])
def test_whatever_a_model_writes_stays_one_string(output):
    def values(text, format, load):
        return load(translated(text, format, model=FakeModel(lambda _: output)))

    expected = output.removeprefix("- ")
    assert values("a: go\nb: 'go'\nc: [go]", Format.YAML, yaml.safe_load) == {
        "a": expected,
        "b": expected,
        "c": [expected],
    }
    assert values('["go"]', Format.JSON, json.loads) == [expected]


def test_xliff_1_gets_targets_that_ask_for_review():
    def file(language, first):
        return f"""<xliff version="1.2"><file source-language="en"{language}><body>
  <trans-unit id="1">
    <source>Open <g id="1">the file</g> <x id="2"/> &amp; go</source>{first}
  </trans-unit>
  <trans-unit id="2"><source>Done</source><target>Fertig</target></trans-unit>
  <group translate="no"><trans-unit id="3"><source>as is</source></trans-unit></group>
</body></file></xliff>"""

    target = '\n    <target state="needs-review-translation">OPEN <g id="1">THE FILE</g> <x id="2"/> &amp; GO</target>'
    assert translated(file("", ""), Format.XLIFF) == file(' target-language="de"', target)


def test_xliff_2_gets_targets_and_states():
    def file(language, state, target):
        segment = f'<segment state="{state}"><source>Go <pc id="1">on</pc><ph id="2"/></source>{target}</segment>'
        return f'<xliff version="2.0" srcLang="en"{language}><file id="f"><unit id="u">{segment}</unit></file></xliff>'

    target = '<target>GO <pc id="1">ON</pc><ph id="2"/></target>'
    assert translated(file("", "initial", "<target/>"), Format.XLIFF) == file(' trgLang="de"', "translated", target)


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        (Format.PO, 'msgid "a"\nmsgstr ""\nmsgid "b\n', "line 3"),
        (Format.PO, '\nmsgid "a"\n', "line 2: this entry has no msgstr"),
        (Format.JSON, '{\n"a": "b",\n}', "line [23]"),
        (Format.JSON, "[" * 1000, "nested 100 levels"),
        (Format.YAML, "a: b\nc: [d\n", "line 3"),
        (Format.YAML, "[" * 5000, "nested too deeply"),
        (Format.XLIFF, "<xliff>\n<file></xliff>", "line 2: mismatched tag"),
        (Format.ANDROID, "<project/>", "not Android's strings"),
        (Format.ANDROID, "<a>" * 300 + "</a>" * 300, "nested 200 levels"),
        (Format.PROPERTIES, "a=b\nc=\\u12", "line 2"),
        (Format.STRINGS, '"a" = "b";\n"c" = "d"\n', "line 2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_file_is_refused_with_its_line(format, text, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        translated(text, format)


@pytest.mark.parametrize(
    ("format", "target", "source", "expected"),
    [
        ("properties", "de", "a={0,choice,0#no files|1<{0,number} files}", "a={0,choice,0#NO FILES|1<{0,number} FILES}"),
        ("json", "de", '["You have {n, plural, one {# file} other {# files}} left."]', '["{n, plural, one {YOU HAVE # FILE LEFT.} other {YOU HAVE # FILES LEFT.}}"]'),
        ("json", "uk", '["{n, plural, one {a file} few {# file} many {# file} other {# files}}"]', '["{n, plural, one {# FILES} few {# FILE} many {# FILE} other {# FILES}}"]'),
        ("json", "is", '{"a_one": "a file", "a_other": "{{count}} files"}', '{"a_one": "{{count}} FILES", "a_other": "{{count}} FILES"}'),
        ("json", "de", '{"form": {"message": "message", "comment": "comment"}, "ok": "fine"}', '{"form": {"message": "MESSAGE", "comment": "COMMENT"}, "ok": "FINE"}'),
        ("yaml", "de", "- id: home\n  translation: go home\n", "- id: home\n  translation: GO HOME\n"),
        ("json", "de", '["on %1$tb see %,d and %#@files@ or %m"]', '["ON %1$tb SEE %,d AND %#@files@ OR %m"]'),
        ("json", "de", '["see ^[%lld file](inflect: true) now"]', '["SEE ^[%lld FILE](inflect: true) NOW"]'),
    ],
)  # fmt: skip
def test_messages_of_many_programs(format, target, source, expected):
    assert run(source, FakeModel(shout), Format(format), target=target).text == expected
    assert run(source, FakeModel(), Format(format)).text.count("{0,") == source.count("{0,")


def test_a_message_whose_words_stay_keeps_its_shape():
    source = '["You have {n, plural, one {# file} other {# files}} left."]'
    assert run(source, FakeModel(), Format.JSON).text == source


def test_a_mnemonic_is_hidden_from_the_model_and_put_back():
    words = {"File": "Datei", "Preferences": "设置", "Save As": "Speichern als"}
    source = "".join(f'msgid "{each}"\nmsgstr ""\n\n' for each in ("_File", "Pre_ferences", "Save _As"))
    found = run(source, FakeModel(words.__getitem__), Format.PO).text
    assert all(f'msgstr "{each}"' in found for each in ("_Datei", "设置(_F)", "Speichern _als"))


def test_a_form_that_also_serves_21_has_the_count():
    source = 'msgid "one file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    assert 'msgstr[0] "%d FILES"' in run(source, FakeModel(shout), Format.PO, target="ru").text
    assert 'msgstr[0] "ONE FILE"' in run(source, FakeModel(shout), Format.PO).text


def test_yaml_of_several_languages_is_refused():
    with pytest.raises(InvalidRequestError, match="several languages"):
        run("en:\n  a: one\nfr:\n  a: un\n", FakeModel(shout), Format.YAML)
