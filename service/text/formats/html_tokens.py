"""Where the markup is in an HTML text, by `html.parser`, with the offsets that it does not report itself."""

import re
from array import array
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from typing import NamedTuple

from tolka.service.text.budget import current_budget

RAW_TEXT_ELEMENTS = ("script", "style", "textarea", "xmp", "iframe", "noembed", "noframes")

_TAG_NAME = re.compile(r"<[^\s/>]*")
_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""")
# The parser's own patterns for tags keep a way back for each attribute, which takes 250 times a long tag's size.
_NAME = r"([A-Za-z][^\t\n\r\f />]*+)"
_START_TAG = re.compile(rf"""<{_NAME}(?:[^>=/]++|/(?!>)|=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))*+(/?)>""")
_END_TAG = re.compile(rf"</{_NAME}[^>]*+>")


class Markup(NamedTuple):
    start: int
    end: int
    name: str = ""  # empty for comments, declarations and the like
    opens: bool = False
    closes: bool = False


class Attribute(NamedTuple):
    name: str
    value: str  # as written
    start: int
    end: int
    quoted: bool


def find_markup(text: str) -> Iterator[Markup]:
    parser = _Parser(len(text), text.rfind(">"))
    # Hiding entities keeps the parser from decoding them, which raises on an overlong number.
    parser.feed(text.replace("&", "_"))
    parser.close()
    return (Markup(start, end, *tag) for start, end, tag in zip(parser.starts, parser.ends, parser.tags, strict=True))


def attributes_of(start_tag: str) -> Iterator[Attribute]:
    """Those that have a value."""
    name = _TAG_NAME.match(start_tag)
    for match in current_budget().fitting(_ATTRIBUTE.finditer(start_tag, name.end() if name else 0)):
        if (group := match.lastindex or 1) > 1:
            yield Attribute(match[1].lower(), match[group], *match.span(group), quoted=group < 4)


class _Parser(HTMLParser):
    def __init__(self, length: int, last_bracket: int) -> None:
        super().__init__()
        # In columns, since a `Markup` for each `<p>` would take seventy times its size.
        self.starts, self.ends = array("q"), array("q")
        self.tags: list[tuple[str, bool, bool]] = []
        self._known: dict[tuple[str, bool, bool], tuple[str, bool, bool]] = {}
        self._budget = current_budget()
        self._length = length
        self._last_bracket = last_bracket
        self._tag = ("", False, False)

    def parse_starttag(self, i: int) -> int:
        return self._record(i, self._start_tag)

    def parse_endtag(self, i: int) -> int:
        return self._record(i, self._end_tag)

    def _start_tag(self, start: int) -> int:
        if not (match := _START_TAG.match(self.rawdata, start)):
            return -1
        self._tag = name, _, is_empty = match[1].lower(), True, bool(match[2])
        if name in RAW_TEXT_ELEMENTS and not is_empty:
            self.set_cdata_mode(name)
        return match.end()

    def _end_tag(self, start: int) -> int:
        if not (match := _END_TAG.match(self.rawdata, start)):
            return super().parse_endtag(start)
        self.handle_endtag(match[1].lower())
        self.clear_cdata_mode()
        return match.end()

    def handle_endtag(self, tag: str) -> None:
        self._tag = (tag, False, True)

    def parse_comment(self, i: int, report: bool = True) -> int:
        for empty in ("<!-->", "<!--->"):  # as in browsers; older versions of the parser read on
            if self.rawdata.startswith(empty, i):
                return self._record(i, lambda start: start + len(empty))  # noqa: B023 (called at once)
        return self._record(i, super().parse_comment)

    def parse_pi(self, i: int) -> int:
        if self.rawdata.startswith(("<?php", "<?="), i):  # code, which may hold `->`, and may stay open to the end
            return self._record(i, lambda start: (end := self.rawdata.find("?>", start)) + (end >= 0) * len("?>"))
        return self._record(i, super().parse_pi)

    def parse_html_declaration(self, i: int) -> int:
        # The parser's own method raises on an unknown `<![`.
        closer = "]]>" if self.rawdata.startswith("<![CDATA[", i) else ">"
        return self._record(i, lambda start: (end := self.rawdata.find(closer, start)) + (end >= 0) * len(closer))

    def _record(self, start: int, parse: Callable[[int], int]) -> int:
        """Markup left open would be scanned again from each later `<`, in quadratic time. So with no `>` to come it
        is text, and otherwise it runs to the end, as in a browser."""
        shift = self._length - len(self.rawdata)
        if start + shift > self._last_bracket:
            return len(self.rawdata)
        self._tag = ("", False, False)
        end = parse(start)
        if end < 0:
            end = len(self.rawdata)
        self.starts.append(start + shift)
        self.ends.append(end + shift)
        self.tags.append(self._known.setdefault(self._tag, self._tag))
        self._budget.fit(len(self._known))
        return end
