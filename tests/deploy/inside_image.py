"""Runs inside a replayed image: starts its server, uses it, stops it, and prints what it saw as JSON."""

import json
import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec

import tolka

start, health_check, german, patience_seconds = json.loads(sys.argv[1])


def healthy() -> bool:
    return subprocess.run(health_check, stdout=sys.stderr).returncode == 0


def writable_folders() -> list[str]:
    found = []
    for folder, children, _ in os.walk("/"):
        if folder == "/":
            children[:] = set(children) - {"proc", "sys", "usr", "opt"}  # the host's: large, and mounted read-only
        if os.access(folder, os.W_OK):
            found.append(folder)
    return found


seen = {
    "user": os.getuid(),
    "interfaces": [name for _, name in socket.if_nameindex()],
    "writable": writable_folders(),
    "exporter_packages": [name for name in ("torch", "onnxscript", "huggingface_hub") if find_spec(name)],
    "healthy_before_start": healthy(),
}
with subprocess.Popen(start) as server:
    try:
        give_up_at = time.monotonic() + patience_seconds
        while not healthy():
            assert server.poll() is None and time.monotonic() < give_up_at, "The server never became healthy."
            time.sleep(0.5)
        with tolka.Client() as client:
            seen["models"] = len(client.models())
            seen["translation"] = client.translate(german, to="en").text
    finally:
        server.terminate()
print(json.dumps(seen | {"exit_code": server.returncode}))
