"""Real `tolka serve` processes for tests, on free loopback ports."""

import json
import os
import signal
import ssl
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

PATIENCE_SECONDS = 120  # bounds a wait that has gone wrong; nothing waits this long otherwise
TOLKA = (sys.executable, "-m", "tolka")


def environment(variables: Mapping[str, object] | None = None) -> dict[str, str]:
    """This process's variables without the developer's own Tolka settings, plus those given."""
    shared = ("TOLKA_CACHE_DIR", "TOLKA_INSTRUCTIONS")
    inherited = {name: value for name, value in os.environ.items() if name in shared or not name.startswith("TOLKA_")}
    return inherited | {name: str(value) for name, value in (variables or {}).items()}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Server:
    grpc_address: str  # HOST:PORT
    http_url: str  # with no slash at the end

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.log: list[str] = []
        self._ended = False
        self._changed = threading.Condition()
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def wait_for(self, message: str, **fields: object) -> dict[str, Any]:
        """The first log entry with this message and these fields, once there is one."""
        wanted = {"message": message, **fields}.items()

        def find() -> dict[str, Any] | None:
            entries = (json.loads(line) for line in self.log if line.startswith("{"))
            return next((entry for entry in entries if wanted <= entry.items()), None)

        with self._changed:
            self._changed.wait_for(lambda: self._ended or find(), PATIENCE_SECONDS)
            entry = find()
        assert entry, f"The server never logged {dict(wanted)}:\n{''.join(self.log)}"
        return entry

    def http(
        self,
        path: str,
        body: object = None,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> Reply:
        """GET, or POST if there is a body. One that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json", **(headers or {})}
        request = urllib.request.Request(self.http_url + path, body, dict(headers or {}), method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
        try:
            response = opener.open(request, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Reply(response.status, response.headers, response.read())

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples with this name and at least these labels."""
        families = text_string_to_metric_families(self.http("/metrics").body.decode())
        samples = (sample for family in families for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def wait_for_exit(self) -> int:
        code = self.process.wait(PATIENCE_SECONDS)
        self._reader.join()
        return code

    def _read_log(self) -> None:
        assert self.process.stderr
        for line in self.process.stderr:
            with self._changed:
                self.log.append(line)
                self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()


@contextmanager
def running_server(
    *flags: object,
    variables: Mapping[str, object] | None = None,
    until: str = "ready",
    program: tuple[str, ...] = TOLKA,
) -> Iterator[Server]:
    """Start `tolka serve` with these flags, and stop it afterwards. `until="listening"` does not wait for models."""
    command = [*program, "serve", "--grpc-port=0", "--http-port=0", *map(str, flags)]
    with subprocess.Popen(command, env=environment(variables), stderr=subprocess.PIPE, encoding="utf-8") as process:
        server = Server(process)
        try:
            addresses = server.wait_for(until)
            server.grpc_address, server.http_url = addresses["grpc"], addresses["http"]
            yield server
        finally:
            process.send_signal(signal.SIGINT)
            try:
                server.wait_for_exit()
            finally:
                process.kill()
