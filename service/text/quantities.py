"""Models learned from texts that convert amounts, and may change a unit but not its number: `3 miles` to `3 km`."""

import regex

_NUMBER = r"(?<![\w.,])\d{1,12}+(?:[.,]\d{1,12}+){0,4}+"
_MAGNITUDE = r"(?: (?:[mb]illion|trillion)|bn?|[mk])?\b"
_AFTER_AMOUNT = r"(?<=\dX?(?:\s\S{1,12}){0,2}[\s-]?)(?<!\p{L})"  # as in "5 millions de dollars", or after a stand-in
_EURO = rf"€|{_AFTER_AMOUNT}eur(?:os?)?\b"
# A quantity as English writes it, and the units that it is mistaken for, which many languages spell alike.
_CONFUSIONS = [
    (regex.compile(quantity, regex.IGNORECASE), regex.compile(wrong_unit, regex.IGNORECASE))
    for quantity, wrong_unit in (
        (rf"\${_NUMBER}{_MAGNITUDE}", _EURO),
        (rf"£{_NUMBER}{_MAGNITUDE}", rf"{_EURO}|\$|{_AFTER_AMOUNT}(?:(?:us-)?doll?ar|usd\b)"),
        (
            rf"{_NUMBER}[ -]?(?:feet|foot|ft|inch(?:es)?|yards?|miles?|mph|pounds?|lbs?|ounces?|oz|gallons?|acres?)\b",
            r"(?<=\dX?(?: de)?[\s-]?)(?:(?:[ck]?m|k?g)\b(?!['’])|(?:[cz]enti)?m[eè]te?r|kilo|gram|lite?r|he[ck]tar)",
        ),
    )
]


def misread_quantities(source: str, translation: str) -> list[tuple[int, int]]:
    """Where the source has amounts of a kind whose translation has gained a unit that is not theirs."""
    if not any(map(str.isdigit, source)):
        return []
    return [
        amount.span()
        for quantity, wrong_unit in _CONFUSIONS
        if quantity.search(source) and len(wrong_unit.findall(translation)) > len(wrong_unit.findall(source))
        for amount in quantity.finditer(source)
    ]
