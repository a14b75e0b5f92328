"""Seeded shapes of hostile text: a few of a format's own marks, repeated to any size."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from tolka.service.text.formats import Format


def _marks(*rows: str) -> list[str]:
    return [mark for row in rows for mark in row.split("¦")]


_COMMON = _marks("a¦ab¦Ab¦AB¦the house¦ ¦ ¦  ¦\n¦\n¦\n\n¦\r\n¦\r¦\t¦.¦. ¦!¦,¦1¦é¦出¦\0")
_SPANS = _marks(
    "{¦}¦{{¦}}¦%¦%s¦$¦${¦@¦#¦/¦\\¦\\n¦:¦-¦--¦_¦=¦`¦http://¦www.¦.com¦X1X¦[X1X]¦🙂¦:)¦\xad¦\u200d¦\u0301¦(¦)¦[¦]¦<¦>",
    "<b>¦</b>¦[b]¦[/b]¦*¦&¦{n, plural, one {¦\"¦'¦…¦。¦ | ¦v1¦+1¦\ufffc¦\ufff9¦\x85¦İ¦ß¦ǅ¦ﬁ",
)
_HTML = _marks(
    "<¦>¦</¦/>¦<b>¦</b>¦<p>¦</p>¦<a href=x>¦</a>¦<br>¦<wbr>¦<li>¦<td>¦<code>¦</code>¦<script>¦</script>¦<!--¦-->¦<!¦<?",
    "<?php ¦?>¦<![CDATA[¦]]>¦<img alt=ab>¦<i ¦ title=¦ lang=fr¦=¦\"¦'¦/¦&¦&amp;¦&#¦&shy;¦&nbsp;¦;¦#",
    "<i translate=no>¦<i translate=yes>¦</i>",
)
_MARKDOWN = _marks(
    '> ¦>¦# ¦- ¦1. ¦    ¦*¦**¦_¦~~¦`¦``¦```¦~~~¦$¦$$¦$$ ¦[¦]¦![¦](¦)¦(¦][¦]: ¦[a]¦[a]: b¦[^a]: ¦[^¦"¦\\¦|¦|-¦-|¦|a',
    "\n|-|-|\n¦---¦===¦<¦<b>¦</b>¦<div>¦<!--¦<?¦<![CDATA[¦<a ¦<http:¦&¦&amp;¦&#¦:::¦+++",
)
_CUE = "\n\n1\n00:01,000 --> 00:02,000\n"
_SUBTITLES = _marks(f"{_CUE}¦{_CUE}", "00:01.0¦-->¦<i>¦</i>¦<v A>¦<¦>¦{\\an8}¦{\\¦...¦…¦- ¦ANN: ¦(¦)¦♪¦&amp;¦٣")
VALUES = _marks(
    "1¦0¦3 ¦13 ¦24¦1999¦000¦,000¦.5¦,¦.¦:¦:30¦/¦-¦ ¦ ¦'¦٣¦٫¦²¦½¦万¦億¦百¦一¦零",
    " and¦ p.m.¦am¦ Uhr¦ EST¦ May ¦ Sep. ¦Tue, ¦rd¦th¦XIV¦%¦$¦ miles¦k¦03/04/2026 ¦31.12.99 ¦0000-01-01¦99999999999¦İ",
    " million¦ trillion¦ hundred¦ three¦ twenty¦ drei¦hundert¦ Mio.¦ mille¦ vingt",
)
_MARKS = {Format.TEXT: _SPANS, Format.HTML: _HTML, Format.MARKDOWN: _MARKDOWN, Format.SUBTITLES: _SUBTITLES}


class Shape(NamedTuple):
    """Two runs, so that what the first opens the second may close."""

    head: str
    first: str
    middle: str
    second: str
    tail: str

    def text(self, size: int) -> str:
        times = size // len(self.first + self.second)
        return self.head + self.first * times + self.middle + self.second * times + self.tail


def shapes_of(marks: list[str], seed: int, head: str = "") -> Iterator[Shape]:
    chance = random.Random(seed)

    def some(least: int, most: int) -> str:
        count = chance.randint(least, most)
        return "".join(chance.choice(marks if chance.random() < 0.65 else _COMMON) for _ in range(count))

    while True:
        yield Shape(head + some(0, 2), some(1, 4), some(0, 2), some(0, 2) * chance.randint(0, 1), some(0, 2))


def shapes(format: Format, seed: int) -> Iterator[Shape]:
    return shapes_of(_MARKS[format], seed, _CUE if format is Format.SUBTITLES else "")
