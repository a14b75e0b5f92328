"""The running batch of one model on one worker: which sentence is in which row. It knows no tensors."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tolka.service.engine.pool import Pool, RowCopy
from tolka.service.engine.search import Hypothesis, Search
from tolka.service.engine.sentence import Sentence, settle
from tolka.service.manifest import SpecialTokens
from tolka.service.metrics import Metrics


@dataclass(slots=True)
class _Running:
    search: Search
    rows: list[int]  # one for each live beam; none once the search is over


class Batch:
    def __init__(self, pool: Pool, tokens: SpecialTokens, metrics: Metrics, model: str) -> None:
        self._pool, self._tokens, self._metrics, self._model = pool, tokens, metrics, model
        self._step_rows = metrics.step_rows.labels(model)
        self._running: dict[Sentence, _Running] = {}
        self._owners: list[Sentence] = []  # by row
        self.rows = self.free_rows = pool.rows
        self.kv_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._running)

    def join(self, sentences: Sequence[Sentence]) -> None:
        """A sentence starts in one row, and rows for its other beams are set aside."""
        sentences, first_row = sorted(sentences, key=lambda each: -len(each.query.source)), len(self._owners)
        for sentence in sentences:
            self._running[sentence] = _Running(Search(sentence.query, self._tokens.end), [len(self._owners)])
            self._owners.append(sentence)
            self._hold(sentence, +1)
            sentence.started_at = time.monotonic()
            self._metrics.queue_seconds.labels(self._model).observe(sentence.started_at - sentence.queued_at)
            self._metrics.tokens.labels(self._model, "source").inc(len(sentence.query.source))
        if sentences:
            self._pool.write_sources(first_row, [sentence.query.source for sentence in sentences])

    def step(self) -> None:
        inputs = [(0, 0, 0)] * len(self._owners)
        for sentence, running in self._running.items():
            for row, beam in zip(running.rows, running.search.beams, strict=True):
                inputs[row] = beam[-1] if beam else self._tokens.start, len(beam), len(sentence.query.source)
        ids, scores = self._pool.step(*np.array(inputs, np.int32).T)
        self._step_rows.observe(len(inputs))
        best_ids, best_scores = ids[:, 0].tolist(), scores[:, 0].tolist()
        for sentence, running in list(self._running.items()):
            rows, search = running.rows, running.search
            if not search.follow(best_ids[rows[0]], best_scores[rows[0]]):
                parents = search.advance([ids[row].tolist() for row in rows], [scores[row].tolist() for row in rows])
                running.rows = [rows[parent] for parent in parents]
            if not running.rows or sentence.result.cancelled():
                self._leave(sentence, search.finished)
        self._rearrange()

    def fail(self, error: BaseException) -> None:
        for sentence in list(self._running):
            self._leave(sentence, error)
        self._owners = []

    def _leave(self, sentence: Sentence, outcome: list[Hypothesis] | BaseException) -> None:
        """The one way out, whether a sentence finished, was cancelled or failed."""
        del self._running[sentence]
        self._hold(sentence, -1)
        self._metrics.model_seconds.labels(self._model).observe(time.monotonic() - sentence.started_at)
        if isinstance(outcome, list) and outcome:
            self._metrics.tokens.labels(self._model, "target").inc(len(outcome[0].tokens) + outcome[0].complete)
        settle(sentence.result, outcome)

    def _hold(self, sentence: Sentence, sign: int) -> None:
        self.free_rows -= sign * sentence.query.beam_size
        self.kv_bytes += sign * sentence.kv_bytes
        self._metrics.kv_used_bytes.inc(sign * sentence.kv_bytes)

    def _rearrange(self) -> None:
        """Give each beam a row of its own, with no gaps. Only forks, and rows past the new end, are copied."""
        count = sum(len(running.rows) for running in self._running.values())
        owners: dict[int, Sentence] = {}
        movers = []
        for sentence, running in self._running.items():
            for beam, row in enumerate(running.rows):
                if row < count and row not in owners:
                    owners[row] = sentence
                else:
                    movers.append((sentence, running, beam))
        if movers:
            gaps = {row: self._owners[row] if row < len(self._owners) else None for row in range(count)}
            gaps = {row: previous for row, previous in gaps.items() if row not in owners}
            copies = []
            for sentence, running, beam in movers:
                # A row that this sentence has just given up already holds its source.
                row = next((row for row, previous in gaps.items() if previous is sentence), next(iter(gaps)))
                source_tokens = 0 if gaps[row] is sentence else len(sentence.query.source)
                copies.append(RowCopy(running.rows[beam], row, len(running.search.beams[beam]), source_tokens))
                del gaps[row]
                running.rows[beam], owners[row] = row, sentence
            self._pool.copy_rows(copies)
        self._owners = [owners[row] for row in range(count)]
