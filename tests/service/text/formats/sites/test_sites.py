# ruff: noqa: E501 (a page is shown whole)
"""In each page, what stands between ‹ and › is prose, and all else must come back as it is."""

import re

import pytest

from tests.service.text.fakes import FakeModel, run, shout
from tolka import Format, InvalidRequestError

PAGES = [
    '---\ntitle: ‹Get started›\nlayout: some page\ndescription: "‹How to begin›"\n---\n‹Some text.›\n',
    "+++\ntitle = \"‹Get started›\"\nslug = 'some page'\n[params]\ntitle = 'as is'\n+++\n",
    "---\n‹This is prose between two rules.›\n\n---\n",
    '!!! warning "‹Take care›"\n    ‹The disk is› **‹full›**.\n\n    ```\n    as is\n\n    too\n    ```\n\n    ??? note\n        ‹More.›\n',
    '- ‹An item.›\n\n    === "‹First tab›"\n\n        ‹Its text.›\n',
    ":::tip[‹Good to know›]\n‹Some text.›\n:::\n\n::: pkg.module\n    options:\n      show: true\n",
    "‹See› [‹the client›][pkg.Client] ‹and› [`pkg.get`][].\n",
    '‹Read the› [‹manual›]({{ site.url }}/a.html) ‹and› [‹this›]({{< ref "b_c_d.md" >}}).\n',
    "{% highlight python %}\nfor room in house:\n\n    open it\n{% endhighlight %}\n‹Done.›\n",
    '{{< highlight go >}}\nfunc main\n{{< /highlight >}}\n\n{{% note title="as is" %}}\n‹Some text.›\n{{% /note %}}\n',
    "import Button from './Button';\nexport const a = {\n  b: 'as is',\n};\n\n‹Press it.›\n",
    '<Tabs>\n  <Tab label="as is" on={() => go(1 > 0)}>\n    ‹Some› *‹text›*.\n  </Tab>\n</Tabs>\n',
    "‹Press› <Key name={a.b} /> ‹to go on.›\n",
    "‹Birds return› [@moss2020; @lee, p. 3] ‹and it is› ==‹very important›== ‹today.›\n",
    "---\n\ntitle: ‹Get started›\nlast changed by: some one\n---\n‹Some text.›\n",
    "‹Some text.›\n\n*[cpu]: ‹Central unit›\n*[ram]: ‹Main memory›\n",
    "::: pkg.module\n    options:\n      members: some\n\n‹Some text.›\n",
    "‹Then a› == ‹two holds.›\n",
]
SUBTITLES = [
    "1\r\r\n00:00:01,000 --> 00:00:02,500\r\r\n‹It is cold.›\r\r\n\r\r\n2\r\r\n00:00:03,000 -> 00:00:04,500\r\r\n‹Go in.›\r\r\n",
    "1\n00:00:01,000 --> 00:00:02,500\n‹It is cold.›\n\n‹Go in.›\n\n2\n00:00:03,000 --> 00:00:04,500\n‹She opened›\\N‹the door.›\n",
    "[Script Info]\nTitle: as is\n\n[Events]\nFormat: Layer, Start, End, Style, Text\nComment: 0,0:00:00.00,0:00:01.00,A,as is\n"
    "Dialogue: 0,0:00:01.00,0:00:02.00,A,{\\i1}‹Well, she opened›\\N‹the door.›{a note}\n"
    "Dialogue: 0,0:00:03.00,0:00:04.00,A,{\\p1}m 0 0 li 100 0{\\p0}\n",
]


@pytest.mark.parametrize(
    ("marked", "format"),
    [*((each, Format.MARKDOWN) for each in PAGES), *((each, Format.SUBTITLES) for each in SUBTITLES)],
)
def test_only_the_prose_is_translated(marked, format):
    source = re.sub("[‹›]", "", marked)
    assert run(source, FakeModel(shout), format).text == re.sub("‹(.*?)›", lambda each: each[1].upper(), marked)
    assert run(source, FakeModel(), format).text == source


def test_a_sign_is_not_joined_to_the_dialogue_after_it():
    model, cue = FakeModel(shout), "{0}\n00:00:0{0},000 --> 00:00:0{0},900\n{1}\n\n".format
    run(cue(1, "{\\an8}Danger ahead") + cue(2, "Wait for me."), model, Format.SUBTITLES)
    assert model.seen == ["Danger ahead", "Wait for me."]


def test_a_heading_that_a_link_leads_to_keeps_its_anchor():
    page = "[a](#price-list) [b](#price-list-1) [c](#own)\n\n## Price `list`\n\nPrice list\n---\n\n# Other\n\n# Own {#own}\n"
    found = run(page, FakeModel(shout), Format.MARKDOWN).text.partition("\n\n")[2]
    first, second = '<a id="price-list"></a>', '<a id="price-list-1"></a>'
    assert found == f"## PRICE `list`{first}\n\nPRICE LIST{second}\n---\n\n# OTHER\n\n# OWN {{#own}}\n"
    assert run(page, FakeModel(), Format.MARKDOWN).text == page


def test_an_anchor_stands_before_a_heading_s_attributes():
    found = run("[a](#price-list)\n\n# Price list { .wide }\n", FakeModel(shout), Format.MARKDOWN).text
    assert found.endswith('# PRICE LIST<a id="price-list"></a> { .wide }\n')


def test_times_that_cannot_be_read_are_not_taken_for_dialogue():
    cues = "1\n00:00:01,000 --> 00:00:02,000\nHello.\n\n2\n00:00:0x,000 --> 00:00:04,000\nGo in.\n"
    with pytest.raises(InvalidRequestError, match="line 6"):
        run(cues, FakeModel(shout), Format.SUBTITLES)
