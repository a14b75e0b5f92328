"""The choices in a message: ICU's `{n, plural, one {...} other {...}}` and Java's `{0,choice,0#...|1<...}`."""

import re
from typing import NamedTuple

from tolka.service.text.budget import current_budget
from tolka.service.text.words import has_words

_OPENING = re.compile(r"\{\s*(\w+)\s*,\s*(plural|select|selectordinal|choice)\s*,(?:\s*offset:\s*\d+)?")
_BRANCH = re.compile(r"(\s*)(=?[\w-]+)(\s*\{)")
_JAVA_BRANCH = re.compile(r"(\|?\s*)([-\d.∞]+)(\s*[#<≤])")
_CLOSING = re.compile(r"\s*\}")
_BRACE, _BRACE_OR_BAR = re.compile("[{}]"), re.compile("[{}|]")
_MOST_CHOICES_JOINED = 3  # each multiplies the branches
_MOST_GROWTH = 12


class Branch(NamedTuple):
    space: str
    name: str
    opening: str
    text: str
    closing: str

    @property
    def head(self) -> str:
        return f"{self.space}{self.name}{self.opening}"


class Choice(NamedTuple):
    start: int
    end: int
    variable: str
    kind: str
    opening: str
    branches: list[Branch]
    closing: str


def find_choice(text: str, start: int = 0) -> Choice | None:
    if not (opening := _OPENING.search(text, start)):
        return None
    branches, end = _branches(text, opening.end(), opening[2] == "choice")
    if not (closing := _CLOSING.match(text, end)):
        return None
    return Choice(opening.start(), closing.end(), opening[1], opening[2], opening[0], branches, closing[0])


def in_whole_sentences(text: str) -> str:
    """With the words around a choice moved into each branch, where their order and endings can follow the count."""
    return _joined(text, _MOST_GROWTH * len(text)) if 0 < len(_OPENING.findall(text)) <= _MOST_CHOICES_JOINED else text


def _joined(text: str, room: int) -> str:
    choice = find_choice(text)
    if not choice or not choice.branches or choice.kind == "choice" or len(text) * len(choice.branches) > room:
        return text
    before, after = text[: choice.start], text[choice.end :]
    # Within a plural, a `#` from outside would turn into its count.
    if not has_words(before + after) or "#" in before or (after.count("#") and not find_choice(after)):
        return text
    if any("#" in each.text for each in choice.branches) and find_choice(after):
        return text
    current_budget().spend(len(text))
    room //= len(choice.branches)
    branches = (each.head + _joined(before + each.text + after, room) + each.closing for each in choice.branches)
    return "".join([choice.opening, *branches, choice.closing])


def _branches(text: str, at: int, is_java: bool) -> tuple[list[Branch], int]:
    branches = []
    while branch := (_JAVA_BRANCH if is_java else _BRANCH).match(text, at):
        depth = 1
        for sign in (_BRACE_OR_BAR if is_java else _BRACE).finditer(text, branch.end()):
            if not (depth := depth + {"{": 1, "}": -1, "|": -(depth == 1)}[sign[0]]):
                break
        if depth:
            break
        closing = "" if is_java else "}"
        branches.append(Branch(branch[1], branch[2], branch[3], text[branch.end() : sign.start()], closing))
        at = sign.start() + len(closing)
    return branches, at
