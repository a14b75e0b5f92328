"""Pools from one budget, a worker for each GPU, and bundles on the wrong device."""

import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from tests.service.engine.fakes import submit
from tests.toy import sentence_pairs
from tolka import Translator
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cuda.backend import MAX_ROWS, CudaBackend
from tolka.service.engine.cuda.pool import CudaPool
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.devices import open_backend
from tolka.service.engine.engine import Engine
from tolka.service.engine.scheduling.search import Query
from tolka.service.engine.scheduling.submission import Caller
from tolka.service.errors import SetupError
from tolka.service.options import MIB, Options
from tolka.service.telemetry.metrics import Metrics

TWO_WORKERS = [Provider("cpu")] * 2
TOY_ROW_BYTES = 512 * 4 * 48 * 4  # positions, caches, heads * head_dim, float32


def test_models_and_workers_share_one_budget(toy):
    bundles = [toy, Bundle.open(toy.folder)]
    backend = CudaBackend(bundles, TWO_WORKERS, 43 * TOY_ROW_BYTES)
    with ThreadPoolExecutor(2) as workers:
        rows = workers.map(lambda worker: [backend.new_pool(each, worker).rows for each in bundles], range(2))
    assert list(rows) == [[10, 10], [10, 10]]
    assert backend.kv_memory_bytes == 40 * TOY_ROW_BYTES


def test_a_large_budget_is_not_all_taken(toy):
    assert CudaBackend([toy], TWO_WORKERS, 1 << 40).kv_memory_bytes == 2 * MAX_ROWS * TOY_ROW_BYTES


def test_a_budget_too_small_for_the_widest_beam_names_one_that_is_enough(toy):
    with pytest.raises(SetupError, match=r"5 MiB cannot hold a beam of 8.*--kv-memory to 6 or more"):
        CudaBackend([toy], TWO_WORKERS, 5 * MIB)
    assert CudaBackend([toy], TWO_WORKERS, 6 * MIB).kv_memory_bytes == 6 * MIB


def test_no_worker_starts_until_all_have_captured(toy, monkeypatch):
    captured = []
    monkeypatch.setattr(CudaPool, "capture", lambda pool: captured.append(pool))
    backend = CudaBackend([toy], TWO_WORKERS, 6 * MIB)

    def start(worker):
        backend.new_pool(toy, worker)
        return len(captured)

    with ThreadPoolExecutor(2) as workers:
        assert list(workers.map(start, range(2))) == [2, 2]


def test_a_failure_to_load_reaches_every_worker(toy, tmp_path):
    bundle = Bundle.open(shutil.copytree(toy.folder, tmp_path / "bundle"))
    bundle.graph("step").unlink()
    backend = CudaBackend([bundle], TWO_WORKERS, 6 * MIB)
    with ThreadPoolExecutor(2) as workers:
        for result in [workers.submit(backend.new_pool, bundle, worker) for worker in range(2)]:
            with pytest.raises(SetupError, match="could not load the models"):
                result.result()


def test_beam_search_on_two_workers_equals_transformers(toy_for, provider):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    from tests.reference import by_transformers

    checkpoint, bundle = toy_for("gated-t5", "float32")
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(checkpoint), AutoTokenizer.from_pretrained(checkpoint)
    sources = [tuple(tokenizer(f"to French: {text}").input_ids) for text, _ in sentence_pairs("en", "fr", 4)]
    queries = [Query(source, 40, beam_size) for source in sources for beam_size in (1, 3, 8)]
    backend = CudaBackend([bundle], [provider] * 2, 24 * TOY_ROW_BYTES)
    with closing(Engine({bundle: "toy"}, lambda alone: backend, Metrics())) as engine:
        results = [submit(engine, bundle, query, Caller()) for query in queries]
        for query, result in zip(queries, results, strict=True):
            assert [each.tokens for each in result.result()] == by_transformers(model, query)[0]
        engine.inspect(bundle, sources[0], [0, 5, 6], Caller(), attention := Future())
        for weights in attention.result():
            assert weights.dtype == np.float32
            np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-5)


def test_the_cpu_serves_a_cuda_bundle_beside_its_own(toy, toy_bundle):
    with Translator([toy.folder, toy_bundle], device="cpu") as translator:
        for source, target in (("en", "fr"), ("de", "en")):
            texts, expected = zip(*sentence_pairs(source, target, 10), strict=True)
            found = translator.translate(texts, target, source=source)
            assert sum(each.text == wanted for each, wanted in zip(found, expected, strict=True)) >= 9


def test_cuda_refuses_a_cpu_bundle(toy, toy_bundle):
    with pytest.raises(SetupError, match=r"made for the CPU.*tolka export --device cuda"):
        open_backend([toy, Bundle.open(toy_bundle)], Options(device="cuda"), lambda: False)
