"""The running batch of one model on one worker: which sentence is in which row. It knows no tensors."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import attrgetter, ne

import numpy as np

from tolka.service.engine.pool import Offers, Pool, RowCopy
from tolka.service.engine.scheduling.search import Search, start_search
from tolka.service.engine.scheduling.submission import Submission, settle
from tolka.service.manifest import SpecialTokens
from tolka.service.telemetry.metrics import Metrics

_SOURCE_TOKENS = attrgetter("source_tokens")


@dataclass(eq=False, slots=True)
class _Running:
    sentence: Submission
    search: Search
    source_tokens: int
    rows: list[int]  # one for each live beam
    started_at: float


class Batch:
    def __init__(self, pool: Pool, tokens: SpecialTokens, metrics: Metrics, model: str) -> None:
        self._pool, self._tokens, self._kv_used = pool, tokens, metrics.kv_used_bytes
        self._step_rows = metrics.step_rows.labels(model)
        self._queue_seconds, self._model_seconds = (
            each.labels(model) for each in (metrics.queue_seconds, metrics.model_seconds)
        )
        self._read, self._written = (metrics.tokens.labels(model, side) for side in ("source", "target"))
        self._running: dict[_Running, Callable[[], bool]] = {}  # with the way to ask if it is cancelled
        self._owners: list[_Running] = []  # by row
        self._beams: list[list[int]] = []  # likewise
        self.rows = self.free_rows = pool.rows
        self.kv_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._running)

    def join(self, sentences: Sequence[Submission]) -> None:
        """A sentence starts in one row, and rows for its other beams are set aside."""
        sentences, first_row = sorted(sentences, key=lambda each: -len(each.query.source)), len(self._owners)
        sources, now = [sentence.query.source for sentence in sentences], time.monotonic()
        for row, sentence in enumerate(sentences, first_row):
            search = start_search(sentence.query, self._tokens.end)
            running = _Running(sentence, search, len(sentence.query.source), [row], now)
            self._running[running] = sentence.result.cancelled
            self._owners.append(running)
            self._beams += search.beams
            self._queue_seconds.observe(now - sentence.queued_at)
        self._hold(sentences, +1)
        self._read.inc(sum(map(len, sources)))
        self._pool.write_sources(first_row, sources)

    def step(self) -> None:
        start, beams = self._tokens.start, self._beams
        tokens = [beam[-1] if beam else start for beam in beams]
        columns = tokens, map(len, beams), map(_SOURCE_TOKENS, self._owners)
        offers = Offers(self._pool.step(*[np.fromiter(each, np.int32, len(beams)) for each in columns]))
        self._step_rows.observe(len(beams))
        parents = {
            running: rows
            for running, is_cancelled in self._running.items()
            if (rows := [] if is_cancelled() else running.search.advance(offers, running.rows)) is not running.rows
        }
        if parents:
            if ended := [running for running, rows in parents.items() if not rows]:
                self._leave(ended)
            self._rearrange(parents)

    def fail(self, error: BaseException) -> None:
        self._leave(list(self._running), error)
        self._owners, self._beams = [], []

    def _leave(self, leaving: Sequence[_Running], error: BaseException | None = None) -> None:
        """The one way out, whether sentences finished, were cancelled or failed."""
        best = [] if error else [running.search.finished[0] for running in leaving if running.search.finished]
        self._written.inc(sum([len(each.tokens) + each.complete for each in best]))
        self._hold([running.sentence for running in leaving], -1)
        for running in leaving:
            del self._running[running]
            self._model_seconds.observe(time.monotonic() - running.started_at)
            settle(running.sentence.result, error or running.search.finished)

    def _hold(self, sentences: Sequence[Submission], sign: int) -> None:
        kv_bytes = 0
        for sentence in sentences:
            self.free_rows -= sign * sentence.query.beam_size
            kv_bytes += sign * sentence.kv_bytes
        self.kv_bytes += kv_bytes
        self._kv_used.inc(kv_bytes)

    def _rearrange(self, parents: dict[_Running, list[int]]) -> None:
        """Give each beam a row of its own, with no gaps. Only forks, and rows past the new end, are copied."""
        owners, beams, old_end = self._owners, self._beams, len(self._owners)
        end = old_end + sum(len(rows) - len(running.rows) for running, rows in parents.items())
        parents |= {running: running.rows for running in owners[end:] if running not in parents}
        free = {row for running in parents for row in running.rows if row < end}.union(range(old_end, end))
        movers = []
        for running, rows in parents.items():
            given_up, running.rows = running.rows, list(rows)
            for number, row in enumerate(rows):
                if row in free:
                    free.remove(row)
                    beams[row] = running.search.beams[number]
                else:
                    movers.append((running, number, given_up))
        owners += owners[:1] * (end - old_end)  # to be overwritten
        beams += beams[:1] * (end - old_end)
        copies = []
        for running, number, given_up in movers:
            # A row that this sentence has just given up holds its source, and its target up to where they part.
            beam, own = running.search.beams[number], free.intersection(given_up)
            free.remove(row := min(own or free))
            held = (0, 1 + _shared(beam[:-1], beams[row])) if own else (running.source_tokens, 0)
            copies.append(RowCopy(running.rows[number], row, len(beam), *held))
            running.rows[number], owners[row], beams[row] = row, running, beam
        del owners[end:], beams[end:]
        if copies:
            self._pool.copy_rows(copies)


def _shared(one: list[int], other: list[int]) -> int:
    """The length of their common start. A cache holds the start token before it."""
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))
