"""The running batch of one model on one worker: which sentence is in which row. It knows no tensors."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import ne

import numpy as np

from tolka.service.engine.pool import Offers, Pool, RowCopy
from tolka.service.engine.scheduling.search import Hypothesis, Search, start_search
from tolka.service.engine.scheduling.submission import Submission, settle
from tolka.service.manifest import SpecialTokens
from tolka.service.telemetry.metrics import Metrics


@dataclass(eq=False, slots=True)
class _Running:
    search: Search
    source_tokens: int
    rows: list[int]  # one for each live beam
    wanted: bool = True

    def abandon(self, _: object) -> None:
        self.wanted = False


class Batch:
    def __init__(self, pool: Pool, tokens: SpecialTokens, metrics: Metrics, model: str) -> None:
        self._pool, self._tokens, self._kv_used = pool, tokens, metrics.kv_used_bytes
        self._step_rows = metrics.step_rows.labels(model)
        self._queue_seconds, self._model_seconds = (
            each.labels(model) for each in (metrics.queue_seconds, metrics.model_seconds)
        )
        self._read, self._written = (metrics.tokens.labels(model, side) for side in ("source", "target"))
        self._running: dict[_Running, Submission] = {}
        self._owners: list[_Running] = []  # by row
        self._beams: list[list[int]] = []  # likewise
        self.rows = self.free_rows = pool.rows
        self.kv_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._running)

    def join(self, sentences: Sequence[Submission]) -> None:
        """A sentence starts in one row, and rows for its other beams are set aside."""
        sentences, first_row = sorted(sentences, key=lambda each: -len(each.query.source)), len(self._owners)
        for row, sentence in enumerate(sentences, first_row):
            running = _Running(start_search(sentence.query, self._tokens.end), len(sentence.query.source), [row])
            sentence.result.add_done_callback(running.abandon)  # to ask at every step would take a lock
            self._running[running] = sentence
            self._owners.append(running)
            self._beams += running.search.beams
            self._hold(sentence, +1)
            sentence.started_at = time.monotonic()
            self._queue_seconds.observe(sentence.started_at - sentence.queued_at)
            self._read.inc(running.source_tokens)
        self._pool.write_sources(first_row, [sentence.query.source for sentence in sentences])

    def step(self) -> None:
        start, beams = self._tokens.start, self._beams
        inputs = [beam[-1] if beam else start for beam in beams], list(map(len, beams))
        offers = Offers(self._pool.step(*np.array([*inputs, [each.source_tokens for each in self._owners]], np.int32)))
        self._step_rows.observe(len(beams))
        parents = {
            running: rows
            for running in self._running
            if (rows := running.search.advance(offers, running.rows) if running.wanted else []) is not running.rows
        }
        for running, rows in parents.items():
            if not rows:
                self._leave(running, running.search.finished)
        if parents:
            self._rearrange(parents)

    def fail(self, error: BaseException) -> None:
        for running in list(self._running):
            self._leave(running, error)
        self._owners, self._beams = [], []

    def _leave(self, running: _Running, outcome: list[Hypothesis] | BaseException) -> None:
        """The one way out, whether a sentence finished, was cancelled or failed."""
        sentence = self._running.pop(running)
        self._hold(sentence, -1)
        self._model_seconds.observe(time.monotonic() - sentence.started_at)
        if isinstance(outcome, list) and outcome:
            self._written.inc(len(outcome[0].tokens) + outcome[0].complete)
        settle(sentence.result, outcome)

    def _hold(self, sentence: Submission, sign: int) -> None:
        self.free_rows -= sign * sentence.query.beam_size
        self.kv_bytes += sign * sentence.kv_bytes
        self._kv_used.inc(sign * sentence.kv_bytes)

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
