"""In int8, a row's scores are the same to the bit, whatever else is going on."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.prose import SENTENCES
from tolka import Translator
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu.fused_graphs import open_fused
from tolka.service.engine.cpu.fused_pool import FusedPool

STEPS = 12
RANDOM = np.random.default_rng(0)
SOURCES = [[*RANDOM.integers(3, 30000, length).tolist(), 1] for length in (1, 6, 7, 8, 15, 16, 30, 63, 70, 130)]


@pytest.fixture(scope="module")
def bundle(t5_bundle):
    return Bundle.open(t5_bundle)


@pytest.fixture(scope="module")
def sessions(bundle, target):
    return open_fused(bundle, {1, 3})


def decode(shape, sessions, sources, late=0):
    """Each row's candidates at each of its steps. The last `late` rows join after five steps."""
    pool = FusedPool(shape, len(sources), lambda: sessions)
    tokens, positions = np.zeros((2, len(sources)), np.int32)
    lengths = np.array([len(source) for source in sources], np.int32)
    seen = [[] for _ in sources]
    live = len(sources) - late
    pool.write_sources(0, sources[:live])
    for step in range(STEPS + 5 * bool(late)):
        if late and step == 5:
            pool.write_sources(live, sources[live:])
            live = len(sources)
        ids, scores = pool.step(tokens[:live], positions[:live], lengths[:live])
        tokens[:live] = ids[:, 0]
        positions[:live] += 1
        for row in range(live):
            seen[row].append((ids[row].tolist(), scores[row].tobytes()))
    return [steps[:STEPS] for steps in seen]


@pytest.fixture(scope="module")
def alone(bundle, sessions):
    return [decode(bundle.manifest.shape, sessions[1], [source])[0] for source in SOURCES]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("rows", [[5], [0, 1], [2, 3, 4], [6, 9], [7, 8, 0, 3, 1], [*range(10), *[1, 2, 3] * 9]])
def test_across_batch_sizes_padding_and_threads(bundle, sessions, alone, rows, threads):
    together = decode(bundle.manifest.shape, sessions[threads], [SOURCES[row] for row in rows])
    assert together == [alone[row] for row in rows]


def test_when_joining_a_running_batch(bundle, sessions, alone):
    assert decode(bundle.manifest.shape, sessions[1], SOURCES[:7], late=3) == alone[:7]


def test_when_a_long_source_joins_many_short_ones(bundle, sessions, alone):
    rows = [1, 2, 3, 4] * 9 + [8]
    together = decode(bundle.manifest.shape, sessions[1], [SOURCES[row] for row in rows], late=1)
    assert together == [alone[row] for row in rows]


@pytest.mark.parametrize(("longest_source", "longest_target"), [(31, 12), (40, 33), (128, 64)])
def test_across_cache_capacities(bundle, sessions, alone, longest_source, longest_target):
    limits = {"max_source_tokens": longest_source, "max_target_tokens": longest_target}
    shape = bundle.manifest.shape.model_copy(update=limits)
    assert decode(shape, sessions[1], SOURCES[:7]) == alone[:7]


def test_translations_alone_in_one_request_and_among_others(t5_bundle):
    with Translator(t5_bundle, cache_size_mib=0) as translator:

        def translate(texts, beam_size):
            return translator.translate(texts, "de", source="en", beam_size=beam_size)

        asked = [(text, beam_size) for beam_size in (1, 4) for text in SENTENCES]
        one_by_one = [translate(*each) for each in asked]
        assert translate(SENTENCES, 1) + translate(SENTENCES, 4) == one_by_one
        with ThreadPoolExecutor(len(asked)) as callers:
            assert list(callers.map(lambda each: translate(*each), asked)) == one_by_one
