"""A pool with no model. Its scores depend on all that a row holds, so any mix-up of rows changes a result."""

import random
import threading
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np

from tolka.service.engine.conventions import CANDIDATES
from tolka.service.engine.pool import Offers
from tolka.service.manifest import SpecialTokens

TOKENS = SpecialTokens(start=0, end=1)
ENDLESS = 99  # a source that begins with this token never gets the end token
POISON = 98  # and one that begins with this fails its step
DEADLY = 97  # or kills its worker


def candidates(source, written):
    chance = random.Random(hash((tuple(source), tuple(written))))
    ids = chance.sample(range(2 if source[0] == ENDLESS else 1, 14), CANDIDATES)
    doubt = source[0] % 3  # some sources send a search on detours
    return ids, sorted((-chance.randrange(1, 1 << 20) / (1 << 18) - doubt for _ in ids), reverse=True)


def offers(*rows):
    return Offers(tuple(map(np.array, zip(*rows, strict=True))))


def submit(engine, bundle, query, caller):
    engine.submit(bundle, query, caller, result := Future())
    return result


class FakePool:
    def __init__(self, rows=16, before_step=lambda sources: None):
        self.rows, self._before_step = rows, before_step
        self._sources, self._targets = [[] for _ in range(rows)], [[] for _ in range(rows)]
        self.batch_sizes, self.copies = [], []

    def write_sources(self, first_row, sources):
        for row, source in enumerate(sources, first_row):
            self._sources[row] = list(source)

    def copy_rows(self, copies):
        assert not {copy.origin for copy in copies} & {copy.destination for copy in copies}
        self.copies += copies
        for origin, destination, end, source_tokens, start in copies:
            self._targets[destination][start:end] = self._targets[origin][start:end]
            self._sources[destination][:source_tokens] = self._sources[origin][:source_tokens]

    def step(self, tokens, positions, source_lengths):
        sources = [self._sources[row][:length] for row, length in enumerate(source_lengths)]
        self._before_step(sources)
        if any(source[0] == POISON for source in sources):
            raise RuntimeError("the step failed")
        if any(source[0] == DEADLY for source in sources):
            raise SystemExit
        self.batch_sizes.append(len(tokens))
        for row, (token, position) in enumerate(zip(tokens.tolist(), positions.tolist(), strict=True)):
            self._targets[row][position:] = [token]
        ids, scores = zip(*map(candidates, sources, self._targets), strict=False)
        return np.array(ids), np.array(scores, np.float32)


class FakeBundle:
    bytes_per_position = 1
    manifest = SimpleNamespace(tokens=TOKENS, shape=SimpleNamespace(max_source_tokens=64, max_target_tokens=10**9))


class FakeBackend:
    """Steps wait while `running` is clear. `steps` has the sources of each step."""

    workers, cheap_pools, fault = 1, True, None

    def __init__(self, kv_memory_bytes=10**12):
        self.kv_memory_bytes, self.steps = kv_memory_bytes, []
        self.running = threading.Event()
        self.running.set()

    def new_pool(self, bundle, worker):
        return FakePool(before_step=self._before_step)

    def _before_step(self, sources):
        self.running.wait()
        if self.fault:
            raise self.fault
        self.steps.append(sources)
