"""The server's log: one structured line per event on standard error, with nothing in it that a caller wrote."""

import json
import logging
import os
import queue
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

LogFormat = Literal["auto", "json", "text"]

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_MAX_WAITING_LINES = 10_000
_FLUSH_SECONDS = 2.0


def log_event(logger: logging.Logger, message: str, **fields: object) -> None:
    logger.info(message, extra={"fields": fields})


def _entry(record: logging.LogRecord) -> dict[str, object]:
    # Libraries quote request lines, headers and arguments, and any exception's message may quote a text.
    # Of those, only the type and the place are kept.
    ours = record.name.partition(".")[0] == "tolka"
    entry: dict[str, object] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "message": record.getMessage() if ours else f"{record.name} reported at {record.filename}:{record.lineno}",
        **getattr(record, "fields", {}),
    }
    if current := request_id.get():
        entry["request_id"] = current
    if record.exc_info and (error := record.exc_info[1]):
        entry["exception"] = type(error).__qualname__
        frames = traceback.walk_tb(error.__traceback__)
        entry["stack"] = [f"{Path(frame.f_code.co_filename).name}:{line}" for frame, line in frames]
    return entry


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_entry(record), default=str)


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        head = [str(entry.pop(name)) for name in ("time", "level", "message")]
        return " ".join(head + [f"{name}={json.dumps(value, default=str)}" for name, value in entry.items()])


class _BackgroundHandler(logging.Handler):
    """Writes from a thread, and drops lines if that falls far behind: a stuck log reader must not stop the server."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="tolka-log", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() < _MAX_WAITING_LINES:
            self._lines.put(self.format(record))

    def finish(self) -> None:
        self._lines.put(None)
        self._writer.join(_FLUSH_SECONDS)

    def _write(self) -> None:
        while (line := self._lines.get()) is not None:
            with suppress(OSError):
                # Not sys.stderr: Python aborts at exit if a blocked thread holds its lock.
                os.write(2, f"{line}\n".encode(errors="replace"))


@contextmanager
def logging_to_stderr(level: str, log_format: LogFormat) -> Iterator[None]:
    handler = _BackgroundHandler()
    as_text = log_format == "text" or (log_format == "auto" and sys.stderr.isatty())
    handler.setFormatter(_TextFormatter() if as_text else _JsonFormatter())
    logging.getLogger().addHandler(handler)
    logging.getLogger("tolka").setLevel(level.upper())
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.getLogger().removeHandler(handler)
        handler.finish()
