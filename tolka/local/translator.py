"""`tolka.Translator`: the server's engine inside a Python program."""

import os
import sys
import weakref
from collections.abc import Callable, Generator, Sequence

from tolka.calls import BlockingTranslator, check_texts
from tolka.local.loading import DEFAULT_MODEL, RequestedDevice, choose_setup
from tolka.local.loop_thread import LoopThread
from tolka.service.manifest import Precision
from tolka.service.messages import Detection, Explanation, ModelInfo, Piece, Request, Translation
from tolka.service.options import MIB, Options
from tolka.service.telemetry.metrics import Metrics

Model = str | os.PathLike[str]


def report_to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Translator(BlockingTranslator):
    """Loads models and translates in this process.

    A model is a bundle folder, a checkpoint folder or a Hugging Face id. A checkpoint is exported into the user's
    cache the first time, and `report` is given a line for each stage of that.
    """

    def __init__(
        self,
        model: Model | Sequence[Model] = DEFAULT_MODEL,
        *,
        device: RequestedDevice = "auto",
        precision: Precision | None = None,
        threads: int | None = None,
        beam_size: int = Options.beam_size,
        cache_size_mib: int = Options.cache_bytes // MIB,
        kv_memory_mib: int | None = None,
        report: Callable[[str], None] = report_to_stderr,
    ) -> None:
        models = [model] if isinstance(model, str | os.PathLike) else model
        setup = choose_setup([os.fspath(each) for each in models], device, precision)
        options = Options(
            device=setup.device,
            threads=threads,
            beam_size=beam_size,
            cache_bytes=cache_size_mib * MIB,
            kv_memory_bytes=None if kv_memory_mib is None else kv_memory_mib * MIB,
        )
        self.device = setup.device
        self.device_reason = setup.reason
        self._translator = setup.load(options, Metrics(), report)
        self._loop = LoopThread(before_stopping=self._translator.close)
        weakref.finalize(self, self._loop.close)  # also at exit, where a thread still inside onnxruntime would crash

    def explain(
        self, text: str, to: str, *, source: str | None = None, model: str | None = None, timeout: float | None = None
    ) -> Explanation:
        check_texts(text)
        return self._loop.call(lambda: self._translator.explain(text, to, source, model), timeout)

    def detect(self, text: str, *, timeout: float | None = None) -> list[Detection]:
        check_texts(text)
        return self._loop.call(lambda: self._translator.detect(text), timeout)

    def models(self) -> list[ModelInfo]:
        return self._translator.models()

    def pairs(self) -> dict[str, tuple[str, ...]]:
        return self._translator.pairs()

    def close(self) -> None:
        """Stop the workers. Calls that other threads are waiting on raise `UnavailableError`."""
        self._loop.close()

    def _translate(self, request: Request, timeout: float | None) -> list[Translation]:
        return self._loop.call(lambda: self._translator.translate(request), timeout)

    def _stream(self, request: Request, timeout: float | None) -> Generator[Piece, None, None]:
        return self._loop.iterate(lambda: self._translator.stream(request), timeout)
