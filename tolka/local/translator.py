"""`tolka.Translator`: the server's engine inside a Python program."""

import os
import sys
import weakref
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tolka.calls import BlockingTranslator, check_texts
from tolka.local.engines import Engines, Running
from tolka.local.loading import RequestedDevice, choose_setup
from tolka.local.picking import pick, untranslated
from tolka.local.recommended import DEFAULT
from tolka.service.errors import InvalidRequestError
from tolka.service.languages import PIVOT
from tolka.service.manifest import Precision
from tolka.service.messages import Detection, Explanation, ModelInfo, Piece, Request, Translation
from tolka.service.options import MIB, Options
from tolka.service.pipeline.translator import AsyncTranslator
from tolka.service.telemetry.metrics import Metrics
from tolka.service.text import detection

Model = str | os.PathLike[str]


def report_to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Translator(BlockingTranslator):
    """Loads models and translates in this process.

    A model is a bundle folder, a checkpoint folder or a Hugging Face id. A checkpoint is exported into the user's
    cache the first time, and `report` is given a line for each stage of that. With no model, each call loads the
    recommended ones that it needs, and `report` is told which.
    """

    def __init__(
        self,
        model: Model | Sequence[Model] | None = None,
        *,
        device: RequestedDevice = "auto",
        precision: Precision | None = None,
        threads: int | None = None,
        beam_size: int = Options.beam_size,
        cache_size_mib: int = Options.cache_bytes // MIB,
        kv_memory_mib: int | None = None,
        report: Callable[[str], None] = report_to_stderr,
    ) -> None:
        models = [model] if isinstance(model, str | os.PathLike) else model or []
        self._picking = not models
        setup = choose_setup([os.fspath(each) for each in models], device, precision, self._picking)
        options = Options(
            device=setup.device,
            threads=threads,
            beam_size=beam_size,
            cache_bytes=cache_size_mib * MIB,
            kv_memory_bytes=None if kv_memory_mib is None else kv_memory_mib * MIB,
        )
        self.device = setup.device
        self.device_reason = setup.reason
        self._engines = Engines(partial(setup.fetch, report=report), partial(_start, options), setup.device == "cuda")
        if models:
            self._engines.replace(setup.bundles(report))
        weakref.finalize(self, self._engines.close)  # also at exit, where a thread still inside onnxruntime would crash

    def explain(
        self, text: str, to: str, *, source: str | None = None, model: str | None = None, timeout: float | None = None
    ) -> Explanation:
        check_texts(text)
        with self._engine_for(request := Request([text], to, source, model)) as engine:
            if engine is None:
                (warning,) = untranslated(text, request).warnings
                raise InvalidRequestError(f"{warning.message} Name a pair that one model translates.")
            return engine.loop.call(lambda: engine.translator.explain(text, to, source, model), timeout)

    def detect(self, text: str, *, timeout: float | None = None) -> list[Detection]:
        check_texts(text)
        if self._picking:  # there may be no engine yet, and this needs none
            self._engines.check_open()
            return detection.detect(text)
        with self._engines.using() as engine:
            return engine.loop.call(lambda: engine.translator.detect(text), timeout)

    def models(self) -> list[ModelInfo]:
        """Those loaded so far, or the default model if none is."""
        return self._loaded().models()

    def pairs(self) -> dict[str, tuple[str, ...]]:
        return self._loaded().pairs()

    def close(self) -> None:
        """Stop the workers. Calls that other threads are waiting on raise `UnavailableError`."""
        self._engines.close()

    def _translate(self, request: Request, timeout: float | None) -> list[Translation]:
        with self._engine_for(request) as engine:
            if engine is None:
                return [untranslated(text, request) for text in request.texts]
            return engine.loop.call(lambda: engine.translator.translate(request), timeout)

    def _stream(self, request: Request, timeout: float | None) -> Generator[Piece, None, None]:
        with self._engine_for(request) as engine:
            if engine:
                yield from engine.loop.iterate(lambda: engine.translator.stream(request), timeout)
                return
        for index, text in enumerate(request.texts):
            kept = untranslated(text, request)
            yield Piece(index, text, kept.source_language, kept.warnings, (index + 1) / len(request.texts))

    def _loaded(self) -> AsyncTranslator:
        if engine := self._engines.latest:  # it can still describe itself when closed
            return engine.translator
        with self._engines.using(self._engines.picked or [DEFAULT]) as engine:
            return engine.translator

    @contextmanager
    def _engine_for(self, request: Request) -> Iterator[Running | None]:
        """None if no model has anything to do."""
        self._engines.check_open()
        needed = pick(request) if self._picking else ()
        # A text that is too short to start a download may still be in a language that is loaded.
        may_be_read = not request.source_language and any(str(PIVOT) in each.targets for each in self._engines.picked)
        if self._picking and not needed and not may_be_read:
            yield None
            return
        with self._engines.using(needed) as engine:
            yield engine


def _start(options: Options, bundles: Sequence[Path]) -> AsyncTranslator:
    return AsyncTranslator(bundles, options, Metrics())
