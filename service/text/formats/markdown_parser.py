"""markdown-it, set up so that each inline token can be found again in the source, and to charge the budget."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from markdown_it import MarkdownIt, rules_core, rules_inline
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from tolka.service.errors import InvalidRequestError
from tolka.service.text.budget import current_budget

MAX_NESTING = 100
_MAX_BRACKET_NESTING = 8  # each `[` costs time in proportion to this; deeper brackets are plain text
_CHARACTERS_PER_STEP = 32  # of a line that is looked at

Environment = dict[str, Any]  # holds the document's link definitions
_Rule = Callable[[StateInline, bool], bool]


class Block(NamedTuple):
    """A run of text. It takes a tenth of the memory of the parser's tokens for it."""

    line: int
    content: str
    parent: str  # the type of the token that opens it; for HTML, its own
    marks: str  # of that token, as in `##`


def parse_blocks(text: str, environment: Environment) -> list[Block]:
    return _read_blocks(text, environment).blocks


def block_types(text: str) -> list[str]:
    return _read_blocks(text, {}).types[1:]


def _read_blocks(text: str, environment: Environment) -> "_BlockTokens":
    parser, tokens = _parser(MAX_NESTING), _BlockTokens()
    source = StateCore(text, parser, environment)
    rules_core.normalize(source)
    current_budget().fit(source.src.count("\n") // 4)  # the parser's five numbers for each line
    state = StateBlock(source.src, parser, environment, tokens)
    state.eMarks = _LineEnds(state.eMarks)
    parser.block.tokenize(state, 0, state.lineMax)
    tokens.append(Token("end", "", 0))
    return tokens


class _LineEnds(list[int]):
    """Every rule asks where a line ends before it looks at it. So this sees all their work, however they loop."""

    def __init__(self, ends: list[int]) -> None:
        super().__init__(ends)
        self._ends, self._spend = ends, current_budget().spend

    def __getitem__(self, line: int) -> int:  # type: ignore[override]
        end = self._ends[line]
        self._spend(1 + (end - self._ends[line - 1] if line else end) // _CHARACTERS_PER_STEP)
        return end


class _BlockTokens(list[Token]):
    """It stays empty. Rules fill a token in after they add it, so each is noted when the next one comes."""

    def __init__(self) -> None:
        self.types: list[str] = []
        self.blocks: list[Block] = []
        self._before = self._last = Token("start", "", 0)
        self._budget = current_budget()

    def append(self, token: Token) -> None:
        if token.level >= MAX_NESTING - 1:  # past its limit the parser drops text without a word
            raise InvalidRequestError(f"The Markdown is nested {MAX_NESTING} levels deep or more. Flatten it.")
        self._budget.spend(4)
        last = self._last
        self.types.append(last.type)
        if last.type in ("inline", "html_block") and last.map and last.content.strip():
            parent = self._before if last.type == "inline" else last
            self.blocks.append(Block(last.map[0], last.content, parent.type, parent.markup))
            self._budget.fit(len(self.blocks) // 2)
        self._before, self._last = last, token


class _InlineTokens(list[Token]):
    def append(self, token: Token) -> None:
        super().append(token)
        current_budget().fit(2 * len(self))


class _InlineParser(ParserInline):
    def parse(self, src: str, md: MarkdownIt, env: Any, tokens: list[Token]) -> list[Token]:
        """An image's rule calls this too, for children that we have no use for."""
        return super().parse(src, md, env, _InlineTokens())


def _charge(state: StateInline, silent: bool) -> bool:
    """The first rule to be tried at each place."""
    budget = current_budget()
    budget.spend(2)
    if silent:
        budget.fit(len(state.cache) // 4)
    return False


def parse_inline(text: str, environment: Environment) -> Iterator[tuple[Token, int, int]]:
    """Each token with its start and end. Together they cover the text."""
    start = 0
    parser = _parser(_MAX_BRACKET_NESTING)
    for token in parser.inline.parse(text, parser, environment, []):
        if "end" in token.meta:
            end = token.meta["end"]
        elif token.type == "link_open":
            end = start + 1
        else:
            end = start + len(token.content if token.type in ("text", "html_inline") else token.markup)
        if end > start:
            yield token, start, end
        start = end


@cache
def _parser(max_nesting: int) -> MarkdownIt:
    parser = MarkdownIt()
    parser.inline = _InlineParser()
    parser.configure("commonmark", {"maxNesting": max_nesting}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, allow_labels=False)
    # Inline text is parsed later, from the source itself. Note references are left to the protected spans.
    parser.disable(["inline", "text_join", "fragments_join", "footnote_ref", "math_inline"])
    rules: dict[str, _Rule] = {
        "autolink": rules_inline.autolink,
        "backticks": rules_inline.backtick,
        "escape": rules_inline.escape,
        "image": rules_inline.image,
        "link": rules_inline.link,
        "newline": rules_inline.newline,
    }
    for name, rule in rules.items():
        parser.inline.ruler.at(name, _noting_end(rule))
    parser.inline.ruler.before("escape", "formula", _noting_end(_formula))
    parser.inline.ruler.before("escape", "extension", _noting_end(_extension))
    parser.inline.ruler.before("text", "charge", _charge)
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # a target is kept, whatever its scheme
    parser.parse("*a*\n")  # rule lists are built on first use, which is not safe across threads
    parser.inline.parse("*a*", parser, {}, [])
    return parser


def _noting_end(rule: _Rule) -> _Rule:
    """For rules whose tokens do not tell how much source they stand for."""

    def noting(state: StateInline, silent: bool) -> bool:
        count = len(state.tokens)
        matched = rule(state, silent)
        if matched and len(state.tokens) > count:
            if state.tokens[-1].markup == "autolink" and state.tokens[-1].type == "link_close":
                # Its text is its target, so the three tokens count as one.
                del state.tokens[-2:], state.tokens_meta[-2:]
                state.tokens[-1].type, state.tokens[-1].nesting = "autolink", 0
            state.tokens[-1].meta["end"] = state.pos
        return matched

    return noting


_FORMULA = re.compile(r"\$\$[^$]{1,1000}\$\$|(?<![\w$])\$(?![\s\d{])[^$`\n]{1,200}(?<!\s)\$(?![\w{])")


def _formula(state: StateInline, silent: bool) -> bool:
    """Stricter than the plugin's rule, so that prices and `${variables}` are not taken for mathematics."""
    match = _FORMULA.match(state.src, state.pos, state.posMax)
    if match:
        if not silent:
            state.push("math_inline", "math", 0).content = match[0]
        state.pos = match.end()
    return match is not None


_EXTENSION = re.compile(
    r"(?P<template>\{\{[<%](?:(?!\{\{|[>%]\}\}).){1,500}+[>%]\}\}|\{%(?:(?!\{%|%\}).){1,500}+%\})"
    r"|(?P<kept>\[(?:[\w ,.]{1,40} )?-?@\w[^\[\]\n]{0,200}\](?![(\[])|\+\+\w[\w+-]{0,40}\+\+)"  # citations, keys
    r"|(?P<mark_open>(?<![\w=^])(?P<mark>==|\^\^)(?=[^\s=^](?:(?!(?P=mark)).){0,500}+(?<=\S)(?P=mark)))"
    r"|(?P<mark_close>(?<=[^\s=^])(?:==|\^\^)(?![\w=^]))",
    re.DOTALL,
)


def _extension(state: StateInline, silent: bool) -> bool:
    """Hugo's and Liquid's tags, Pandoc's citations, and `==marks==`."""
    match = _EXTENSION.match(state.src, state.pos, state.posMax) if state.src[state.pos] in "{[+=^" else None
    if match:
        if not silent:
            state.push(str(match.lastgroup), "", 0)
        state.pos = match.end()
    return match is not None
