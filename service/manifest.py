"""The bundle's manifest: what the exporter promises and the server relies on."""

import json
import zlib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tolka.service.errors import InvalidRequestError, SetupError

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"

Device = Literal["cpu", "cuda"]
Precision = Literal["int8", "float32", "float16"]
_PRECISIONS: dict[Device, tuple[Precision, ...]] = {"cpu": ("int8", "float32"), "cuda": ("float16", "float32")}
"""What each device runs, its default first."""


def precision_for(device: Device, requested: Precision | None = None) -> Precision:
    offered = _PRECISIONS[device]
    if requested is not None and requested not in offered:
        raise InvalidRequestError(
            f"The device {device} runs {' or '.join(offered)}, not {requested}. Change --precision or --device."
        )
    return requested or offered[0]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Origin(_Record):
    name: str
    family: str
    revision: str | None = None
    licence: str = "unknown"


class LanguageCue(_Record):
    """The tokens that tell a model about one of its languages."""

    tag: str  # BCP 47, as callers see it
    source_prefix: tuple[int, ...] = ()  # put before the source's tokens
    target_prefix: tuple[int, ...] = ()  # forced as the decoder's first tokens


class Languages(_Record):
    """Each source translates into each target. A sentence is led by the target's cue, then the source's."""

    sources: tuple[LanguageCue, ...]
    targets: tuple[LanguageCue, ...]


class SpecialTokens(_Record):
    start: int  # the decoder's first input
    end: int  # closes sources and translations
    banned: tuple[int, ...] = ()  # never written
    renormalise: bool = False  # whether the banned tokens' probability is shared out among the rest


class Shape(_Record):
    decoder_layers: int
    heads: int
    head_dim: int
    max_source_tokens: int
    max_target_tokens: int
    cache_type: Precision


class Approximation(_Record):
    """A shortcut that export tried, with the share of best tokens that it left unchanged."""

    name: str
    agreement: float
    score_error: float | None = None  # the mean change in the best token's log-probability, where measured
    used: bool


class FileDigest(_Record):
    size_bytes: int
    crc32: int


class Manifest(_Record):
    format_version: int = FORMAT_VERSION
    origin: Origin
    device: Device
    precision: Precision
    languages: Languages
    tokens: SpecialTokens
    shape: Shape
    alignment_heads: tuple[tuple[int, int], ...]  # (layer, head) of the cross-attention that follows words best
    approximations: tuple[Approximation, ...] = ()
    files: dict[str, FileDigest] = {}


def damaged(folder: Path, cause: str) -> SetupError:
    return SetupError(f"The bundle {folder} is damaged ({cause}). Copy it again, or remake it with `tolka export`.")


def write_manifest(folder: Path, manifest: Manifest) -> None:
    fields = manifest.model_dump(mode="json")
    (folder / MANIFEST_FILE).write_text(json.dumps(fields | {"crc32": _checksum(fields)}, indent=1), "utf-8")


def read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST_FILE).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise SetupError(
                f"The bundle {folder} has format {fields['format_version']}, and this Tolka reads up to "
                f"{FORMAT_VERSION}. Upgrade Tolka, or remake the bundle with `tolka export`."
            )
        if fields.pop("crc32") != _checksum(fields):
            raise damaged(folder, f"{MANIFEST_FILE} has changed since export")
        return Manifest.model_validate(fields)
    except OSError as error:
        raise damaged(folder, f"{MANIFEST_FILE}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise damaged(folder, f"{MANIFEST_FILE} is not a valid manifest") from error


def _checksum(fields: dict[str, Any]) -> int:
    """Of the values alone, since tools change a text file's line ends and spacing."""
    return zlib.crc32(json.dumps(fields, sort_keys=True).encode())
