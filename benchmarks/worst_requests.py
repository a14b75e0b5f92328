"""The requests that cost a server most for their size, for `load.py limits`."""

import json
from typing import NamedTuple
from urllib.parse import quote

from tolka.protos.translator_pb2 import TranslateRequest

_FORM = "application/x-www-form-urlencoded"
_CUE = "1\n00:00:01,000 --> 00:00:02,000\n"


class Ask(NamedTuple):
    body: bytes | TranslateRequest  # the latter goes by gRPC
    content_type: str = "application/json"
    path: str = "/translate"


def worst_requests(source: str, target: str, size: int) -> dict[str, Ask]:
    """`size` is the server's limit on text. A body may be seven times that before it is turned away unread."""

    def filled(piece: str) -> str:
        return piece * (max(size - 1000, 1000) // len(piece.encode()))

    def ask(q: object, format: str = "text", path: str = "/translate", **fields: object) -> Ask:
        body = {"q": q, "source": source, "target": target, "format": format} | fields
        return Ask(json.dumps(body, separators=(",", ":")).encode(), path=path)

    form = f"source={source}&target={target}&q="
    return {
        "form in punycode": Ask(f"{form}a-{filled('b')}".encode(), f"{_FORM}; charset=punycode"),
        "form of escapes": Ask(f"{form}{quote(filled('…'))}".encode(), _FORM),
        "multipart of line ends": Ask(b"\r\n" * 3 * size, "multipart/form-data; boundary=x"),
        "JSON of numbers": ask([1] * size),
        "JSON of lists": ask([[]] * 2 * size),
        "gRPC of empty texts": Ask(TranslateRequest(texts=[""] * 3 * size, target_language=target)),
        "one paragraph": ask(filled("The house is wonderful. ")),
        "alternatives": ask(filled("The house is wonderful and it has a garden. 🙂\n")[: size // 4], alternatives=7),
        "short lines": ask(filled("Good night\n")),
        "shortest lines": ask(filled("Go\n")),
        "different lines": ask("".join(f"Room {number}\n" for number in range(size // 12))),
        "lines without words": ask(filled("1\n")),
        "numbers": ask(filled(f"Take {' '.join(map(str, range(13, 60)))} at 9 p.m. on Tue, May 3rd.\n")),
        "odd spaces": ask(filled("ab  ")),
        "stacked accents": ask("ab" + filled("\u0316\u0301")),
        "one address": ask("See http://" + filled("a.")),
        "mixed languages": ask(filled("Où ça\nOh no, my dear\n"), source="auto"),
        "growing glossary": ask(filled("ab "), "html", glossary={"ab": "&" * 200}),
        "HTML table": ask(filled("<tr><td>1024</td><td>Green house</td><td>Open</td></tr>\n"), "html"),
        "HTML left open": ask(filled("<b>ab "), "html"),
        "HTML of one tag": ask(f"<b{filled(' a')}>", "html"),
        "Markdown table": ask("|a|b|c|\n|-|-|-|\n" + filled("| 1024 | Yes | Open |\n"), "markdown"),
        "Markdown paragraph": ask(filled("The house is wonderful, and it has a garden.\n"), "markdown"),
        "Markdown short rows": ask(filled("|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "a\n" * 300 + "\n"), "markdown"),
        "Markdown lazy quotes": ask(filled("> # a\nb\n"), "markdown"),
        "Markdown open formulas": ask(filled("$$ a\n\n"), "markdown"),
        "subtitles": ask(filled(f"{_CUE}and so we go\n\n"), "subtitles"),
        "alignment": ask(filled("Go on, go\n")[: size // 8], alignment=True),
        "DeepL's XML": ask(
            "", path="/v2/translate", target_lang=target, tag_handling="xml", text=filled("<p>Go <b>on</b></p>")
        ),
        "Google's detection": ask([filled("Oh no ")[: size // 1000]] * 1000, path="/language/translate/v2/detect"),
        "attention": ask("the house and the garden " * 25, path="/explain", attention=True),
    }
