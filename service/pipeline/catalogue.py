"""The loaded models, and which of them a text goes through."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.devices import open_backend
from tolka.service.engine.engine import Engine
from tolka.service.errors import SetupError
from tolka.service.languages import same_language
from tolka.service.messages import ModelInfo, Request, TranslationWarning, WarningKind
from tolka.service.options import Options
from tolka.service.pipeline.admission import Capacity
from tolka.service.pipeline.routing import Hop, Router
from tolka.service.pipeline.sentence_cache import SentenceCache
from tolka.service.pipeline.served_model import ServedModel
from tolka.service.telemetry.metrics import Metrics
from tolka.service.text.detection import choose_source
from tolka.service.text.formats import Format
from tolka.service.tokenizer import Tokenizer

# Where the estimate of speed starts, as bytes of text a second, times bytes of bundle, for each worker.
_FIRST_GUESS = {"cpu": 2.5e11, "cuda": 4e13}
_BATCH_BYTES = 10_000  # the text in one worker's full batch


class Route(NamedTuple):
    source_language: str
    hops: tuple[Hop, ...]  # none: the text stays as it is, and a warning says why
    confidence: float | None = None
    warnings: tuple[TranslationWarning, ...] = ()


class Catalogue:
    def __init__(self, folders: Sequence[Path], options: Options, metrics: Metrics) -> None:
        if not folders:
            raise SetupError("No model was given. Name one with --model.")
        names: dict[Bundle, str] = {}
        for bundle in map(Bundle.open, dict.fromkeys(folders)):
            name = unique = bundle.manifest.origin.name
            while unique in names.values():
                unique = f"{name}#{len(names) + 1}" if unique == name else f"{unique}+"
            names[bundle] = unique
        tokenizers = {bundle: Tokenizer.load(bundle.folder) for bundle in names}
        self.router = Router({name: bundle.manifest.languages for bundle, name in names.items()})
        self.engine = Engine(names, partial(open_backend, list(names), options), metrics)
        self.cache = SentenceCache(options.cache_bytes, metrics)
        self.models = {name: ServedModel(bundle, tokenizers[bundle], self.engine) for bundle, name in names.items()}
        self.device = options.device
        for bundle, name in names.items():
            metrics.models.labels(name, options.device, bundle.manifest.precision).set(1)
            metrics.step_failures.labels(name)  # a series that starts at 1 shows no increase

    def capacity(self) -> Capacity:
        """A token costs about one operation for each weight."""
        manifests = [model.bundle.manifest for model in self.models.values()]
        largest = max(sum(file.size_bytes for file in manifest.files.values()) for manifest in manifests)
        workers = self.engine.workers
        speed = _FIRST_GUESS[self.device] * workers / max(largest, 1e7)
        return Capacity(speed, _BATCH_BYTES * workers, self.engine.saturated)

    def describe(self) -> list[ModelInfo]:
        described = []
        for name, model in self.models.items():
            manifest = model.bundle.manifest
            targets = Router({name: manifest.languages}).pairs()
            pairs = tuple((source, target) for source in targets for target in targets[source])
            described.append(ModelInfo(name, pairs, self.device, manifest.precision, manifest.origin.licence))
        return described

    def check(self, request: Request) -> None:
        """Raise unless the request's model and languages are served."""
        if request.source_language:
            self.route("", request)
        else:
            self.router.sources(request.target_language, request.model)

    def route(self, text: str, request: Request) -> Route:
        source, target, confidence = request.source_language, request.target_language, None
        if not source:
            choice = choose_source(text, Format(request.format), self.router.sources(target, request.model), target)
            source, confidence = choice.language, choice.confidence
            if choice.warning:
                return Route(source, (), confidence, (choice.warning,))
        elif same_language(source, target):
            self.router.named(request.model)  # refuses an unknown one
            if not any(same_language(source, served) for served in self.router.pairs()):
                self.router.sources(target, request.model)  # refuses a language that no model writes either
            message = "The source and target languages are the same, so the text is unchanged."
            return Route(source, (), None, (TranslationWarning(WarningKind.ALREADY_TARGET_LANGUAGE, message),))
        hops = self.router.route(source, target, request.model)
        return Route(hops[0].source.tag, hops, confidence)
