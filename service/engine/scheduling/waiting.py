"""Sentences that wait for rows, and whose turn it is."""

import heapq
from dataclasses import dataclass, field

from tolka.service.engine.scheduling.submission import Caller, Submission

_SORTED_RUN = 1024  # sentences; within a run the longest go first, so that neighbours encode with little padding
_SORTED_RUN_OF_A_STREAM = 64


@dataclass
class _Line:
    heap: list[tuple[int, int, int, Submission]] = field(default_factory=list)
    arrivals: int = 0


class Waiting:
    """Turns alternate between the oldest caller, so that none starves, and the one with the least left to do.

    Serving all callers evenly would finish none of them until late. This class is not thread-safe.
    """

    def __init__(self) -> None:
        self._lines: dict[Caller, _Line] = {}  # oldest first
        self._follow_ups = Caller()  # their line goes before all others
        self._oldest_turn = False
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, caller: Caller, sentence: Submission) -> None:
        owner = self._follow_ups if sentence.follow_up else caller
        line = self._lines.get(owner) or self._lines.setdefault(owner, _Line())
        run = line.arrivals // (_SORTED_RUN_OF_A_STREAM if caller.streaming else _SORTED_RUN)
        heapq.heappush(line.heap, (run, -len(sentence.query.source), line.arrivals, sentence))
        line.arrivals += 1
        self._count += 1

    def take(self, rows: int, kv_bytes: float, tokens: float, at_least_one: bool = False) -> list[Submission]:
        """The next sentences that fit. One that does not fit keeps its turn, so large ones are not overtaken."""
        taken: list[Submission] = []
        while self._lines and tokens > 0:
            caller = self._whose_turn()
            heap = self._lines[caller].heap
            sentence = heap[0][-1]
            if not sentence.result.cancelled():
                fits = sentence.query.beam_size <= rows and sentence.kv_bytes <= kv_bytes
                if not fits and (taken or not at_least_one):
                    break
                taken.append(sentence)
                rows -= sentence.query.beam_size
                kv_bytes -= sentence.kv_bytes
                tokens -= len(sentence.query.source)
                self._oldest_turn = not self._oldest_turn
            heapq.heappop(heap)
            self._count -= 1
            if not heap:
                del self._lines[caller]
        return taken

    def _whose_turn(self) -> Caller:
        if self._follow_ups in self._lines:
            return self._follow_ups
        oldest = next(iter(self._lines))
        if self._oldest_turn or len(self._lines[oldest].heap) == 1:
            return oldest
        return min(self._lines, key=lambda each: len(self._lines[each].heap))
