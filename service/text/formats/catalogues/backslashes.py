"""The escapes that Java, Android and Apple share."""

import re

_ESCAPE = re.compile(r"(?:\\[uU][0-9a-fA-F]{4})++|\\(.)", re.DOTALL)
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "f": "\f"}


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1]:
            return _CONTROLS.get(escape[1], escape[1])
        return bytes.fromhex(re.sub(r"\\[uU]", "", escape[0])).decode("utf-16-be", errors="replace")

    return _ESCAPE.sub(character, text)


def escaped(text: str, also: str = "") -> str:
    names = {control: name for name, control in _CONTROLS.items()} | {each: each for each in "\\" + also}
    return text.translate({ord(character): f"\\{name}" for character, name in names.items()})
