# ruff: noqa: E501 (a file's line is shown whole)
import io
import zipfile

import pytest

from tests.service.text import fakes
from tests.service.text.fakes import FakeModel, reverse, shout
from tests.service.text.formats.office.documents import WORD, archive, docx, parts_of, run
from tolka import Format, InvalidRequestError


def translated(content, format, model=None):
    text, pack = format.unpack(content, "it")
    return pack(fakes.run(text, model or FakeModel(shout), format.as_text).text)


def body(*paragraphs, model=None):
    document = parts_of(translated(docx(*paragraphs), Format.DOCX, model))["word/document.xml"]
    return document.removeprefix(WORD.partition("{}")[0] + "<w:p>").removesuffix("</w:p>" + WORD.partition("{}")[2])


def field(code, words):
    marks = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end"))
    return f"{next(marks)}<w:r><w:instrText>{code}</w:instrText></w:r>{next(marks)}{run(words)}{next(marks)}"


def test_a_sentence_in_runs_is_translated_whole_and_formats_move_with_their_words():
    model, link = FakeModel(reverse), '<w:hyperlink w:anchor="a">{}</w:hyperlink>'
    runs = run("qui", '<w:lang w:val="en-GB"/>') + run("ck ") + run("brown", "<w:b/>") + run(" little ")
    found = body(runs + link.format(run("foxes")), model=model).replace('<w:rPr><w:lang w:val="en-GB"/></w:rPr>', "")
    assert model.seen == ["quick brown little foxes"]
    assert found == link.format(run("FOXES")) + run(" LITTLE ") + run("BROWN", "<w:b/>") + run(" QUICK")


def test_a_field_is_kept_but_for_the_words_of_a_link():
    date, link = field("DATE", "first of May"), field(' HYPERLINK "a"', "{}")
    found = body(run("on ") + date + run(" see ") + link.format("the page"))
    assert found == run("ON ") + date + run(" SEE ") + link.format("THE PAGE")


def test_a_text_box_within_a_paragraph_is_translated():
    box = "<w:r><w:drawing><w:txbxContent><w:p>{}</w:p></w:txbxContent></w:drawing></w:r>"
    properties = '<w:pPr><w:jc w:val="center"/></w:pPr>'
    assert body(properties + run("around &amp; it") + box.format(run("inside"))) == (
        properties + run("AROUND &amp; IT") + box.format(run("INSIDE"))
    )
    assert body(box.format(run("inside"))) == box.format(run("INSIDE"))


def samples(case):
    slide = f'<p:sld><a:p><a:r><a:rPr lang="en"/><a:t>{case("red car")}</a:t></a:r><a:endParaRPr/></a:p></p:sld>'
    words = WORD.format(f"<w:p>{run(case('red car'))}</w:p>")
    shared = (
        f'<sst><si><t xml:space="preserve">{case("red car")}</t></si><si><t>Price</t></si><si><t>paid</t></si></sst>'
    )
    margins = f"<headerFooter><oddFooter>&amp;C{case('page')} &amp;P</oddFooter></headerFooter>"
    note = f"<text:note><text:note-body><text:p>{case('a note')}</text:p></text:note-body></text:note>"
    items = '<item href="a%20b.xhtml" media-type="application/xhtml+xml"/><item href="t.ncx" media-type="application/x-dtbncx+xml"/>'
    return {
        Format.DOCX: {f"word/{name}.xml": words for name in ("document", "header1", "footer2", "footnotes")}
        | {"word/media/a.png": "\x00not text", "word/styles.xml": "<w:p><w:t>as is</w:t></w:p>"},
        Format.PPTX: {"ppt/slides/slide1.xml": slide, "ppt/notesSlides/notesSlide1.xml": slide},
        Format.XLSX: {
            "xl/sharedStrings.xml": shared,
            "xl/tables/table1.xml": '<table><tableColumn id="1" name="Price"/></table>',
            "xl/worksheets/sheet1.xml": f'<worksheet><c t="s"><v>0</v></c><c><f>IF(A1="paid",1,0)</f></c>{margins}</worksheet>',
        },
        Format.ODT: {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f"<o><text:p>{case('the')} <text:span>{case('red')}</text:span> {case('car')}{note}</text:p></o>",
            "styles.xml": f"<o><text:p>{case('page')} <text:page-number>1</text:page-number></text:p></o>",
        },
        Format.EPUB: {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="o/c.opf"/></container>',
            "o/c.opf": f"<package><dc:title>{case('a book')}</dc:title><dc:language>de</dc:language>{items}</package>",
            "o/a b.xhtml": f"<html><head><title/></head><body><p>{case('red')} <i>{case('car')}</i></p></body></html>",
            "o/t.ncx": f"<ncx><text>{case('one part')}</text></ncx>",
        },
    }


@pytest.mark.parametrize("format", samples(str))
def test_the_text_of_every_part_is_translated_and_the_rest_is_unchanged(format):
    source = archive(samples(str)[format])
    found = translated(source, format)
    assert list(parts_of(found).items()) == list(samples(str.upper)[format].items())
    methods = (
        [each.compress_type for each in zipfile.ZipFile(io.BytesIO(file)).infolist()] for file in (source, found)
    )
    assert next(methods) == next(methods)
    assert parts_of(translated(source, format, FakeModel())) == samples(str)[format]


def test_a_translated_cell_is_no_formula():
    parts = samples(str)[Format.XLSX]
    found = parts_of(translated(archive(parts), Format.XLSX, FakeModel(lambda text: f"={text}</t><f>1")))
    assert '<t xml:space="preserve">=red car&lt;/t&gt;&lt;f&gt;1</t>' in found["xl/sharedStrings.xml"]
    assert found["xl/worksheets/sheet1.xml"].count("<f>") == 1


def test_an_entity_is_not_expanded():
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    xml = f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]>' + WORD.format(f"<w:p>{run('so &e9; good')}</w:p>")
    assert (
        run("SO &e9; GOOD")
        in parts_of(translated(archive({"word/document.xml": xml}), Format.DOCX))["word/document.xml"]
    )


@pytest.mark.parametrize(
    ("format", "make", "cause"),
    [
        (Format.DOCX, lambda: b"\xd0\xcf\x11\xe0" + bytes(100), "is encrypted, or in an old binary format"),
        (Format.DOCX, lambda: docx(run("a"))[:-30], "is damaged"),
        (Format.DOCX, lambda: archive({"a.txt": "a"}), "not what its extension says"),
        (
            Format.DOCX,
            lambda: archive({"word/document.xml": "<a>\n<b></a>"}),
            "document.xml' of it is malformed at line 2",
        ),
        (Format.DOCX, lambda: archive({"a": bytes(20 << 20)}), "more than 16 MiB when unpacked"),
        (Format.PPTX, lambda: archive(dict.fromkeys(map(str, range(10_001)), "")), "more than 10,000 entries"),
        (Format.ODT, lambda: archive({"META-INF/manifest.xml": "<m:encryption-data/>"}), "is encrypted"),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_cause(format, make, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        format.unpack(make(), "it")


@pytest.mark.parametrize(
    "around",
    ['<w:fldSimple w:instr="HYPERLINK a">{}</w:fldSimple>', "<w:sdt><w:sdtPr/><w:sdtContent>{}</w:sdtContent></w:sdt>"],
)
def test_the_words_of_a_control_or_a_simple_link_are_part_of_their_sentence(around):
    assert body(run("see ") + around.format(run("the page"))) == run("SEE ") + around.format(run("THE PAGE"))


def test_the_words_under_a_reading_aid_are_translated():
    ruby = f"<w:r><w:ruby><w:rt>{run('aid')}</w:rt><w:rubyBase>{run('page')}</w:rubyBase></w:ruby></w:r>"
    assert body(run("see the ") + ruby) == run("SEE THE PAGE")


def test_a_cell_that_a_criterion_matches_is_kept():
    cells = "".join(f"<si><t>{each}</t></si>" for each in ("green apple", "closed", "pear"))
    sheet = '<worksheet><f>SUMIF(A:A,"*apple",B:B)+COUNTIF(A:A,"&lt;&gt;closed")</f></worksheet>'
    book = archive({"xl/sharedStrings.xml": f"<sst>{cells}</sst>", "xl/worksheets/sheet1.xml": sheet})
    found = parts_of(translated(book, Format.XLSX))["xl/sharedStrings.xml"]
    assert all(f">{each}<" in found for each in ("green apple", "closed", "PEAR"))
