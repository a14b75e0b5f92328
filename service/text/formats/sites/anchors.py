"""A heading's anchor is made from its words. One that a link leads to keeps its old anchor when translated.

Generators differ in how they make an anchor from words that are not English, so a rewritten link could suit only one.
"""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Container
from urllib.parse import unquote

_FRAGMENT = re.compile(
    r"""(?:\]\(|\]:[ \t]+|href=["']|ref\s+["'])<?(?!\w+://)[^\s#"'()\]]{0,500}+#([^\s"'()<>]{1,200})"""
)
_NOT_SHOWN = re.compile(r"\]\([^()]*+\)|\]\[[^\[\]]*+\]|<[^<>`]*+>(?!`)|(?<!\w)_++|_++(?!\w)")
_ATTRIBUTES = re.compile(r" ?\{(:? ?(?:[#.]|[\w-]++=)[^{}]*+)\}\s*+$")
_AROUND_ATTRIBUTES = " {:}"
_ANCHOR = re.compile(r'<a id="([\w-]+)"></a>')


def linked_fragments(text: str) -> set[str]:
    return {unquote(each) for each in _FRAGMENT.findall(text)}


class Anchors:
    """Is given a page's headings in order, since equal ones are numbered."""

    def __init__(self, wanted: Container[str]) -> None:
        self._wanted, self._seen = wanted, Counter[str]()

    def of(self, heading: str) -> list[str]:
        """Those that are wanted, of the anchors that GitHub, Hugo and MkDocs would give it."""
        heading, attributes = _parted(heading)
        words = re.sub(r"[^\w\s-]", "", html.unescape(_NOT_SHOWN.sub("", heading))).strip().lower()
        folded = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
        earlier = self._seen[words]
        self._seen[words] += 1
        names = (
            re.sub(r"\s", "-", words) + f"-{earlier}" * bool(earlier),
            re.sub(r"[\s-]+", "-", folded) + f"_{earlier}" * bool(earlier),
        )
        return [] if "#" in attributes else [name for name in dict.fromkeys(names) if name in self._wanted]


def anchored(source: str, names: list[str], translation: str) -> str:
    missing = (name for name in names if translation != source and name not in _ANCHOR.findall(translation))
    words, attributes = _parted(translation)
    return words + "".join(f'<a id="{name}"></a>' for name in missing) + attributes


def as_attribute(heading: str) -> str:
    """For Hugo, which leaves HTML out."""
    if not (names := _ANCHOR.findall(heading)):
        return heading
    words, attributes = _parted(_ANCHOR.sub("", heading))
    return f"{words} {{{f'#{names[0]} {attributes.strip(_AROUND_ATTRIBUTES)}'.strip()}}}"


def _parted(heading: str) -> tuple[str, str]:
    """Its words, and what follows them, as `{ .class }` does."""
    end = found.start() if (found := _ATTRIBUTES.search(heading)) else len(heading)
    return heading[:end], heading[end:]
