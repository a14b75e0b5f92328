"""Tolka: a self-hosted translation server.

`Translator` translates in this process; `Client` and `AsyncClient` call a server. Names load on first use, so a
client never imports onnxruntime and a `Translator` never imports gRPC.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Alternative",
    "AsyncClient",
    "Client",
    "DeadlineError",
    "Detection",
    "Explanation",
    "Format",
    "InvalidRequestError",
    "ModelInfo",
    "NotFoundError",
    "OverloadedError",
    "Piece",
    "SetupError",
    "TolkaError",
    "TranslatedFile",
    "Translation",
    "TranslationWarning",
    "Translator",
    "UnauthenticatedError",
    "UnavailableError",
    "WarningKind",
    "WordLink",
]

if TYPE_CHECKING:
    from tolka.client.clients import AsyncClient, Client
    from tolka.local.translator import Translator
    from tolka.service.errors import (
        DeadlineError,
        InvalidRequestError,
        NotFoundError,
        OverloadedError,
        SetupError,
        TolkaError,
        UnauthenticatedError,
        UnavailableError,
    )
    from tolka.service.messages import (
        Alternative,
        Detection,
        Explanation,
        ModelInfo,
        Piece,
        TranslatedFile,
        Translation,
        TranslationWarning,
        WarningKind,
        WordLink,
    )
    from tolka.service.text.formats import Format
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tolka' has no attribute {name!r}")
        usual = "service.errors" if name.endswith("Error") else "service.messages"
        homes = {"Translator": "local.translator", "Format": "service.text.formats"}
        home = "client.clients" if name.endswith("Client") else homes.get(name, usual)
        globals()[name] = getattr(import_module(f"tolka.{home}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
