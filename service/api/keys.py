"""API keys: where they come from and how they are compared."""

import hashlib
import hmac
from collections.abc import Mapping
from pathlib import Path

from tolka.service.api.settings import Settings
from tolka.service.errors import SetupError


class ApiKeys:
    def __init__(self, settings: Settings) -> None:
        keys = [key.strip() for key in settings.api_keys if key.strip()]
        if settings.api_keys and not keys:
            raise SetupError("--api-key is blank. Give a key, or leave it out to let everyone in.")
        if settings.api_key_file:
            keys += _read_keys(settings.api_key_file)
        self._digests = [_digest(key) for key in keys]

    @property
    def required(self) -> bool:
        return bool(self._digests)

    def holder(self, key: str) -> int | None:
        """Which of the keys this is, if any."""
        # Digests are of one length and all are compared, so the time taken tells nothing about any key.
        offered = _digest(key)
        matches = [hmac.compare_digest(offered, digest) for digest in self._digests]
        return matches.index(True) if any(matches) else None


def key_in(headers: Mapping[str, str]) -> str:
    """The key in HTTP headers or gRPC metadata, or an empty string."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() in ("bearer", "deepl-auth-key"):
        return token.strip()
    return headers.get("x-api-key") or headers.get("x-goog-api-key", "")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()


def _read_keys(path: Path) -> list[str]:
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except OSError as error:
        raise SetupError(f"Cannot read the key file {path}: {error.strerror}. Check --api-key-file.") from error
    except UnicodeDecodeError:
        raise SetupError(f"The key file {path} is not UTF-8 text. Save it as UTF-8.") from None
    keys = [line for line in lines if line and not line.startswith("#")]
    if not keys:
        raise SetupError(f"The key file {path} holds no key. Put one on each line.")
    return keys
