"""SRT, WebVTT, ASS and SSA. A sentence that runs over several cues is translated whole and shared out among them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

from tolka.service.errors import InvalidRequestError
from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import Chunk, Kind, literal, space, tag, text_of
from tolka.service.text.document import Document
from tolka.service.text.formats.html import escape_text, read_text
from tolka.service.text.formats.splicing import line_at, malformed
from tolka.service.text.units import Splitter, Unit
from tolka.service.text.words import has_words

_LINE = regex.compile(r"[^\r\n]*+(?:\r*+\n|\r|$)")
_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,3}))?"
_TIMING = regex.compile(rf"\s*+{_TIME}\s*+[-–—]{{1,3}} ?>\s*+{_TIME}")
_LIKE_TIMING = regex.compile(r"[\d\s]*+:[\w:.,\s]{0,30}+-->|\d++:\d++:\d++[.,]\d++\W{1,8}\d++:\d++:")
_MARKUP = regex.compile(r"<(/?)([A-Za-z]++)[^<>]{0,200}>|<\d[\d:.]{0,20}>|\{\\[^{}]{0,2000}\}|(\\[Nn])|(\\h)")
_ASS_MARKUP = regex.compile(r"()()(?:\{[^{}]{0,2000}\}|(\\[Nn])|(\\h))")  # with the same groups
_EVENT = regex.compile(r"(?m)^(Format|Dialogue):[ \t]*+([^\r\n]*+)")
_EVENT_FIELDS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"
_DRAWING = regex.compile(r"\\p[1-9]")
_PLACED = regex.compile(r"\\(?:an?\d|pos|move)")  # as signs and titles are
_NEW_VOICE = regex.compile(r"\s*+(?:[-–—]|>>|[\[(♪♫#]|\p{Lu}[\p{Lu} ]{1,30}:)")
_SPEAKER = regex.compile(r"[-–— ]{0,3}\p{Lu}[\p{Lu}\d ]{1,30}: (?=.{0,200}\p{Ll})")
_ENDS_SENTENCE = regex.compile(r"(?r)[\p{STerm}…][\"'”’»]*\s*$")
_LEADING_DOTS = regex.compile(r"(?:\.{2,}+|…) ?(?=\w)")
_TRAILING_DOTS = regex.compile(r"(?r)(?<=\w)(?:\.{2,}+|…)")
_LONGEST_PAUSE_S = 3.0  # within one sentence
_CHUNK_BYTES = 130


class _Line(NamedTuple):
    start: int
    end: int
    pause_s: float | None  # since the previous cue; None after the first line of a cue
    chunks: list[Chunk]
    text: str
    look: object = None  # lines that differ in it are no one sentence


def read(text: str, splitter: Splitter) -> Document:
    is_webvtt = text.lstrip().startswith("WEBVTT")
    escape = _escape_webvtt if is_webvtt else _escape_srt
    is_ass = "[Events]" in text and bool(_EVENT.search(text))
    lines = list(_events(text) if is_ass else _cue_lines(text, is_webvtt))
    if not lines and not is_webvtt and not is_ass and "-->" not in text and any(map(str.isalpha, text)):
        raise InvalidRequestError(
            "The text has no SRT or WebVTT cues, and no ASS events. Check it, or choose another format."
        )
    is_punctuated = 5 * sum(bool(_ENDS_SENTENCE.match(line.text)) for line in lines) >= len(lines)

    document: Document = []
    passage: list[Chunk] = []
    previous = None
    for line in lines:
        between = text[previous.end if previous else 0 : line.start]
        if previous and _continues(previous, line, is_punctuated) and "<v" not in text[line.start : line.start + 2]:
            kind = Kind.WRAP if line.pause_s is None else Kind.CUE
            passage[-1:] = [*_join(passage[-1], space(between, kind), line.chunks[0]), *line.chunks[1:]]
        else:
            document += [*splitter.split(Unit(passage, escape)), between]
            passage = [*line.chunks]
        previous = line
    return [*document, *splitter.split(Unit(passage, escape)), text[previous.end if previous else 0 :]]


def _join(last: Chunk, gap: Chunk, first: Chunk) -> list[Chunk]:
    """Dots that carry a sentence over, as in "I would... / ...but no", belong to the break and not to the sentence."""
    leading = _LEADING_DOTS.match(first.text) if first.text == first.raw else None
    if not leading:
        return [last, gap, first]
    raw = f"{gap.raw}{leading[0]}"
    if last.text == last.raw and (trailing := _TRAILING_DOTS.match(last.text)):
        last, raw = literal(last.text[: trailing.start()]), trailing[0] + raw
    return [last, space(raw, gap.kind), literal(first.text[leading.end() :])]


def _cue_lines(text: str, is_webvtt: bool) -> Iterator[_Line]:
    budget = current_budget()
    in_cue = False
    pause_s: float | None = None
    ended_s = 0.0
    look: object = None
    for match, following in pairwise(_LINE.finditer(text)):  # the last is empty
        line = match[0].strip()
        if timing := _TIMING.match(line):
            look = None
            in_cue, pause_s = True, _seconds(*timing.groups()[:4]) - ended_s
            ended_s = _seconds(*timing.groups()[4:])
        elif _LIKE_TIMING.match(line):
            raise malformed("subtitle file", line_at(text, match.start()), "a cue's times cannot be read")
        elif not line:
            # Automatic WebVTT captions start a cue with a line of one space, which does not end it.
            # In SRT, only the next cue does.
            in_cue = in_cue and (not is_webvtt or match[0][0] not in "\r\n")
        elif _TIMING.match(following[0]) and (line.isdigit() or (not is_webvtt and not has_words(line))):
            in_cue = False  # the next cue's number, with no blank line before it
        elif in_cue:
            start = match.start() + match[0].index(line)
            if speaker := _SPEAKER.match(line):
                start, line, pause_s = start + speaker.end(), line[speaker.end() :], float("inf")
            chunks = list(budget.fitting(_chunks(line)))
            budget.hold(_CHUNK_BYTES * (3 + len(chunks)))
            look = look or (match.start() if _PLACED.search(line) else None)
            yield _Line(start, start + len(line), pause_s, chunks, text_of(chunks).strip(), look)
            pause_s = None


def _events(text: str) -> Iterator[_Line]:
    """The dialogue of ASS and SSA. A `Format` line names the fields, of which the text is the last."""
    names, ended_s, budget = _EVENT_FIELDS.split(","), 0.0, current_budget()
    for event in _EVENT.finditer(text, text.index("[Events]")):
        if event[1] == "Format":
            names = event[2].lower().replace(" ", "").split(",")
            continue
        *values, line = event[2].split(",", len(names) - 1)
        fields = dict(zip(names, values, strict=False))
        if len(values) < len(names) - 1 or not (
            timing := _TIMING.match(f"{fields.get('start')}-->{fields.get('end')}")
        ):
            raise malformed("subtitle file", line_at(text, event.start()), "a Dialogue line lacks fields or times")
        if not _DRAWING.search(line):
            pause_s, ended_s = _seconds(*timing.groups()[:4]) - ended_s, _seconds(*timing.groups()[4:])
            chunks = list(budget.fitting(_chunks(line, _ASS_MARKUP)))
            budget.hold(_CHUNK_BYTES * (3 + len(chunks)))
            look = event.start() if _PLACED.search(line) or pause_s < 0 else (fields.get("style"), fields.get("name"))
            yield _Line(
                event.end() - len(line), event.end(), pause_s, chunks or [literal("")], text_of(chunks).strip(), look
            )


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")


def _chunks(line: str, markup: regex.Pattern[str] = _MARKUP) -> Iterator[Chunk]:
    done = 0
    for match in markup.finditer(line):
        yield from read_text(line[done : match.start()], line[done : match.start()])
        name = (match[2] or "").lower()
        # A voice need not be closed, so it cannot be treated as half of a pair.
        kind = Kind.POINT if name in ("", "v") else Kind.CLOSE if match[1] else Kind.OPEN
        yield (
            space(match[0], Kind.WRAP if match[3] else Kind.SPACE)
            if match[3] or match[4]
            else tag(kind, match[0], name)
        )
        done = match.end()
    yield from read_text(line[done:], line[done:])


def _continues(previous: _Line, line: _Line, is_punctuated: bool) -> bool:
    """Whether a sentence may run on from one line to the next."""
    if previous.look != line.look or not previous.text or not line.text or _NEW_VOICE.match(line.text):
        return False
    is_aside = previous.text.rfind("(") > 0 and line.text[0].islower()  # and not the description of a sound
    if previous.text[-1] in ("]♪♫" if is_aside else ")]♪♫"):
        return False
    if _LEADING_DOTS.match(line.text) and not _LEADING_DOTS.match(line.chunks[0].text):
        return False  # behind a tag, the dots cannot join the break
    if line.pause_s is None:
        return True
    if line.pause_s > _LONGEST_PAUSE_S:
        return False
    is_title = previous.text.istitle() or (previous.text.isupper() and not line.text.isupper())
    return not line.text[0].isupper() or (is_punctuated and not is_title)


def _escape_webvtt(text: str) -> str:
    return escape_text(text).replace("{\\", "{")  # many players read SRT's `{\\...}` here too


def _escape_srt(text: str) -> str:
    """SRT has no escapes, so what a player would read as markup gives way to characters that look alike."""
    return text.replace("-->", "→").replace("<", "‹").replace(">", "›").replace("{", "(").replace("}", ")")
