"""What the two versions of Google Cloud Translation call languages and models."""

_CODES = {"zh": ("zh-CN", "zh"), "zh-Hant": ("zh-TW",)}
_OWN_MODELS = ("", "nmt", "base", "translation-llm")


def codes_for(tag: str) -> tuple[str, ...]:
    """The usual one comes first."""
    return _CODES.get(tag, (tag,))


def model_in(resource: str) -> str | None:
    """From `projects/P/locations/L/models/NAME`. Any of Google's general models is the server's choice."""
    name = resource.partition("/models/")[2] or resource
    return None if name.removeprefix("general/") in _OWN_MODELS else name
