"""Finds and runs the outside programs that these tests need."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pytest

from tests.servers import PATIENCE_SECONDS

T = TypeVar("T")

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def program(name: str, remedy: str = "Run tests/install_programs.sh.") -> str:
    found = shutil.which(name, path=ROOT / ".venv-programs/bin") or shutil.which(name)
    if not found:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{name} is not installed. {remedy}")
    return found


def run(name: str, *arguments: object, **options: Any) -> str:
    """The standard output of a program that must succeed."""
    command = [program(name), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@contextmanager
def running(name: str, *arguments: object, **options: Any) -> Iterator[None]:
    with subprocess.Popen([program(name), *map(str, arguments)], **options) as process:
        try:
            yield
        finally:
            process.kill()


def free_addresses(count: int) -> list[str]:
    """For programs that cannot pick a port and say which."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


def eventually(attempt: Callable[[], T], what: str) -> T:
    """The first true result. Until a program is up, it may refuse the connection or answer with an error."""
    give_up_at, failure = time.monotonic() + PATIENCE_SECONDS, None
    while time.monotonic() < give_up_at:
        try:
            if result := attempt():
                return result
        except OSError as error:
            failure = error
        time.sleep(0.1)
    raise AssertionError(f"Gave up waiting for {what}.") from failure
