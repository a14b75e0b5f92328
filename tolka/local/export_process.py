"""Runs the exporter, here or in a process of its own so that a server never holds torch."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tolka.service.errors import STATUSES, SetupError, TolkaError
from tolka.service.manifest import Device, Precision

_EXPORT_EXTRA = ("torch", "onnx_ir", "onnxscript", "safetensors", "huggingface_hub")
_ERRORS = {kind.__name__: kind for kind in STATUSES}


class ExportJob(NamedTuple):
    model: str
    destination: str
    device: Device
    precision: Precision
    revision: str | None = None
    languages: dict[str, Any] | None = None  # in place of the checkpoint's `languages.json`

    def run(self, report: Callable[[str], None]) -> None:
        self._require_extra()
        from tolka.export.exporter import export_bundle

        export_bundle(
            self.model, Path(self.destination), self.device, self.precision, report, self.revision, self.languages
        )

    def run_apart(self, report: Callable[[str], None]) -> None:
        self._require_extra()
        # -P: a folder named like one of our imports must not be picked up from the working directory.
        command = [sys.executable, "-P", "-m", __name__, json.dumps(self)]
        failure = None
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            assert child.stdout
            for kind, message in map(json.loads, child.stdout):
                if kind in _ERRORS:
                    failure = _ERRORS[kind](message)
                else:
                    report(message)
            child.wait()
        if failure:
            raise failure
        if child.returncode:
            cause = "was killed, perhaps for want of memory" if child.returncode < 0 else "failed"
            raise SetupError(f"The export of {self.model} {cause}. Run `tolka export` on it to see more.")

    def _require_extra(self) -> None:
        require_extra(
            f"{self.model} is not a bundle, and exporting it", ", or give a bundle folder made by `tolka export`"
        )


def require_extra(work: str, otherwise: str = "") -> None:
    if missing := next((name for name in _EXPORT_EXTRA if find_spec(name) is None), None):
        raise SetupError(
            f"{work} needs {missing}, which is not installed. Run `pip install 'tolka[export]'`{otherwise}."
        )


def _exit_with_parent() -> None:
    os.read(0, 1)  # the parent never writes, so this returns when it has gone
    os.kill(os.getpid(), signal.SIGTERM)


def _run_as_child(job: ExportJob) -> None:
    # The parent reads our standard output, so whatever libraries print goes to standard error instead.
    to_parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(1))  # unwinds quietly, and the exporter removes its partial work
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def send(kind: str, message: str) -> None:
        print(json.dumps([kind, message]), file=to_parent, flush=True)

    try:
        job.run(lambda line: send("progress", line))
    except TolkaError as error:
        send(next(kind.__name__ for kind in type(error).__mro__ if kind in STATUSES), str(error))
    except BrokenPipeError:
        os._exit(1)  # the parent has gone


if __name__ == "__main__":
    _run_as_child(ExportJob(*json.loads(sys.argv[1])))
