"""markdown-it, set up so that each inline token can be found again in the source."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from tolka.service.errors import InvalidRequestError

MAX_NESTING = 100
_MAX_BRACKET_NESTING = 8  # each `[` costs time in proportion to this; deeper brackets are plain text

Environment = dict[str, Any]  # holds the document's link definitions
_Rule = Callable[[StateInline, bool], bool]


def parse_blocks(text: str, environment: Environment) -> list[Token]:
    tokens = _parser(MAX_NESTING).parse(text, environment)
    # Past its limit the parser drops text without a word.
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        raise InvalidRequestError(f"The Markdown is nested {MAX_NESTING} levels deep or more. Flatten it.")
    return tokens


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
    parser = MarkdownIt("commonmark", {"maxNesting": max_nesting}).enable(["table", "strikethrough"])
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
