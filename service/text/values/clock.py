"""Times of day, and their zones."""

import datetime
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex
from babel.dates import format_time

from tolka.service.text.values.conventions import Conventions
from tolka.service.text.values.reading import Reading, Slip
from tolka.service.text.words import IN_WORD

_SAID_IN_WORDS = (0, 15, 30, 45)  # minutes, as in `half past six`
_ZONE = re.compile(r"[.,]?\s\(?([A-Z]{2,5})\b")
_SENTENCE_END = re.compile(r"\W*")


class _Time(NamedTuple):
    start: int
    end: int
    hour: int  # from 0 to 23, if it is certain
    minute: int | None
    is_certain: bool  # of its half of the day
    is_named: bool  # by a word, and so no score or verse


def slips(source: Reading, target: Reading) -> Iterator[Slip]:
    for time in _times(source):
        source.settle((time.start, time.end), time.hour, time.hour % 12, time.hour % 12 + 1, time.minute or 0)
        minutes = source.once(_minutes_in_words, target) if time.minute is None else {time.minute}
        if time.is_certain and not any(target.once(_is_kept, time.hour, minute) for minute in minutes):
            yield _slip(time, source, target)
        zone = _ZONE.match(source.text, time.end)
        if zone and zone[1] in source.conventions.zones and not target.once(_names_zone, zone[1], source.conventions):
            yield Slip(*zone.span(1))


def is_late(text: Reading) -> bool:
    """Whether it speaks of the second half of a day."""
    stems = text.conventions.late_stems
    return any(stem in text.lower for stem in stems) or any(time.hour >= 12 for time in text.once(_all_times))


def _minutes_in_words(source: Reading, target: Reading) -> set[int]:
    """Those that may belong to a bare hour, as in `3点半` and `ten past 3 pm`."""
    written = {each.minute for each in target.once(_all_times) if each.minute}
    return {0, *(each for each in written if each in _SAID_IN_WORDS or source.holds({each, 60 - each}))}


def _all_times(text: Reading) -> list[_Time]:
    return list(_times(text))


def _times(text: Reading) -> Iterator[_Time]:
    for match in _pattern(text.conventions).finditer(text.text) if text.has_digits else ():
        hour, minute = int(match["hour"]), int(match["minute"]) if match["minute"] else None
        has_half, is_named = bool(match["am"] or match["pm"]), bool(match["am"] or match["pm"] or match["clock"])
        if hour < 24 and (minute or 0) < 60 and (is_named or match["colon"]) and not text.is_settled(*match.span()):
            hour = hour % 12 + 12 * bool(match["pm"]) if has_half and hour <= 12 else hour
            yield _Time(*match.span(), hour, minute, has_half or hour > 12, is_named)


@cache
def _pattern(conventions: Conventions) -> regex.Pattern[str]:
    def half(late: bool) -> str:
        own = [f"{regex.escape(name)}|" for name, is_late in conventions.halves.items() if is_late == late]
        # German has a word `am`, so a clock of 24 hours takes it only with its stops.
        latin = "p" if late else "a"
        stops = r"\.?" if late or conventions.has_twelve_hours else r"\."
        return rf"(?P<{latin}m>{''.join(own)}(?i:{latin}{stops}\s?m)(?:\.|(?!{IN_WORD})))"

    halves = f"(?:{half(False)}|{half(True)})"
    clock = rf"\s?(?P<clock>{'|'.join(map(regex.escape, conventions.clock_words)) or '(*FAIL)'})"
    minute = rf"(?:(?:(?P<colon>[:：])|\.|{clock}\s?)(?P<minute>\d\d)(?::\d\d)?分?)?"
    number = rf"(?<![\d:]|\d[.,])(?P<hour>\d\d?){minute}(?![.,]?\d)"
    ends = rf"(?!(?<={IN_WORD}){IN_WORD})"
    if "a" in conventions.locale.datetime_skeletons["h"].pattern.partition("h")[0]:  # the half is said first
        return regex.compile(rf"(?:{halves}\s?(?=\d\d?(?:[:：.]|{clock})))?{number}(?:{clock})?", regex.V1)
    return regex.compile(rf"{number}(?:{clock}{ends})?(?:\s?{halves}{ends})?", regex.V1)


def _is_kept(target: Reading, hour: int, minute: int) -> bool:
    is_early = hour < 12
    has_minute = minute in _SAID_IN_WORDS or target.holds({minute})
    if not hour:  # 12:15 is past noon, unless something says otherwise
        stems = target.conventions.period_stems(["am", "midnight", "night1", "night2"])
        names_the_half = any(stem in target.lower for stem in stems)
    else:
        names_the_half = is_early or target.once(is_late)
    if alike := [each for each in target.once(_all_times) if (each.hour - hour) % 12 == 0]:
        return any(
            (each.hour == hour or (not each.is_certain and names_the_half))
            and (has_minute if each.minute is None else each.minute == minute)
            for each in alike
        )
    if hour % 12 == 0:
        stems = target.conventions.period_stems(["midnight" if is_early else "noon"])
        if any(stem in target.lower for stem in stems) or target.holds({hour or 24}):
            return has_minute
    on_dial = {hour % 12 or 12, *[hour % 12 + 1] * (minute >= 30)}
    return has_minute and target.holds({hour, *(on_dial if names_the_half else ())})


def _slip(time: _Time, source: Reading, target: Reading) -> Slip:
    text, end = source.text, time.end
    if not time.is_named and not target.holds({time.hour % 12 or 12}):
        return Slip(time.start, end)
    stop = "." * bool(text[end - 1] == "." and _SENTENCE_END.fullmatch(text, end))  # `p.m.` ends the sentence too
    if text.count(":", time.start, end) > 1 or not target.conventions.is_known:
        return Slip(time.start, end - len(stop))
    value = datetime.time(time.hour, time.minute or 0)
    written = format_time(value, "short", locale=target.conventions.locale)
    restated = f"{time.hour}:{value.minute:02}" if not target.conventions.has_twelve_hours else None
    return Slip(time.start, end - len(stop), written, restated)


def _names_zone(target: Reading, name: str, source: Conventions) -> bool:
    zone, zones = source.zones[name], target.conventions.zones
    if name in target.text or any(zones.get(token) == zone for token in target.tokens):
        return True
    return any(target.has_word(word) for word in target.conventions.zone_words(zone))
