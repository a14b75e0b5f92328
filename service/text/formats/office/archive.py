"""A ZIP archive of which a few XML parts are rewritten, and all others copied."""

import copy
import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tolka.service.errors import InvalidRequestError

MAX_ENTRIES = 10_000
MAX_UNPACKED_BYTES = 1 << 30
MAX_RATIO, _ANY_RATIO_BYTES = 200, 16 << 20
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # what Office wraps an encrypted document in, and what a .doc is
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others cannot be unpacked a little at a time


class Archive:
    def __init__(self, content: bytes, name: object, most_xml_bytes: int) -> None:
        self.name, self._most, self._read = name, most_xml_bytes, 0
        if content.startswith(_COMPOUND_FILE):
            raise InvalidRequestError(
                f"{name} is encrypted, or in an old binary format. Save it anew with no password."
            )
        if content.count(b"PK\x01\x02") > 2 * MAX_ENTRIES:  # before a record is made for each
            raise self._too_large(f"more than {MAX_ENTRIES:,} entries")
        with self._reading():
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        entries = self._zip.infolist()
        if len(entries) > MAX_ENTRIES:
            raise self._too_large(f"more than {MAX_ENTRIES:,} entries")
        most = min(MAX_UNPACKED_BYTES, max(_ANY_RATIO_BYTES, MAX_RATIO * len(content)))
        if sum(each.file_size for each in entries) > most:
            raise self._too_large(f"more than {most >> 20} MiB when unpacked")
        if any(each.flag_bits & 1 for each in entries):
            raise self.encrypted()
        self.names = list(dict.fromkeys(self._zip.namelist()))
        if len(self.names) < len(entries) or any(each.compress_type not in _METHODS for each in entries):
            raise self.damaged()

    def text(self, part: str) -> str:
        with self._reading():
            self._read += self._zip.getinfo(part).file_size
            if self._read > self._most:
                raise self._too_large(f"more than {self._most >> 20} MiB of XML to read")
            with self._zip.open(part) as file:
                return file.read(self._most).decode()

    def with_parts(self, parts: Mapping[str, str]) -> bytes:
        """In the same order, since ODF and EPUB want their `mimetype` first and not compressed."""
        packed = io.BytesIO()
        with self._reading(), zipfile.ZipFile(packed, "w") as new:
            new.comment = self._zip.comment
            for entry in self._zip.infolist():
                changed = parts.get(entry.filename)
                source = self._zip.open(entry) if changed is None else io.BytesIO(changed.encode())
                with source, new.open(copy.copy(entry), "w") as file:
                    shutil.copyfileobj(source, file)
        return packed.getvalue()

    def encrypted(self) -> InvalidRequestError:
        return InvalidRequestError(f"{self.name} is encrypted. Save it anew with no password.")

    def damaged(self) -> InvalidRequestError:
        return InvalidRequestError(
            f"{self.name} is damaged, or is not what its extension says. Open it and save it anew."
        )

    def _too_large(self, cause: str) -> InvalidRequestError:
        return InvalidRequestError(f"{self.name} has {cause}. Split it into smaller documents.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, NotImplementedError) as error:
            raise self.damaged() from error
