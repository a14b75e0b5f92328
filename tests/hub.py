"""A Hugging Face hub on loopback, which serves checkpoint folders."""

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def commit_of(model: str) -> str:
    return hashlib.sha1(model.encode()).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self, models: Mapping[str, Path]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.models = models
        self.asked: list[tuple[str, str]] = []  # method and path
        self.faults: dict[str, int] = {}  # a part of a path, and the status that it gets

    def variables(self, home: Path) -> dict[str, str]:
        """What sends a process here, with a cache of its own."""
        return {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.command, self.path))
        model = "/".join(self.path.removeprefix("/api/models").split("/")[1:3])
        folder, body = self.server.models.get(model), b""
        if folder and "/tree/" in self.path:
            entries = [{"type": "file", "path": file.name, "size": 1, "oid": file.name} for file in folder.iterdir()]
            body = json.dumps(entries).encode()
        elif folder and (file := folder / self.path.rpartition("/")[2]).is_file():
            body = file.read_bytes()
        fault = next((status for part, status in self.server.faults.items() if part in self.path), None)
        body = b"" if fault else body
        self.send_response(fault or (200 if body else 404))
        self.send_header("X-Repo-Commit", commit_of(model))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        if not folder:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def running_hub(models: Mapping[str, Path]) -> Iterator[Hub]:
    with Hub(models) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        try:
            yield hub
        finally:
            hub.shutdown()
