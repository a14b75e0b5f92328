"""The same search, by transformers and by Tolka's engine."""

from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

import torch

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.devices import open_backend
from tolka.service.engine.engine import Engine
from tolka.service.engine.scheduling.submission import Caller
from tolka.service.options import Options
from tolka.service.telemetry.metrics import Metrics


@torch.no_grad()
def by_transformers(model, query):
    """Each finished hypothesis's tokens, best first, without start, forced or end tokens; and the scores of beams."""
    beams = {"early_stopping": True, "length_penalty": 1.0, "num_return_sequences": query.beam_size}
    found = model.generate(
        torch.tensor([query.source]),
        attention_mask=torch.ones(1, len(query.source), dtype=torch.long),
        max_length=query.max_tokens + 1,
        num_beams=query.beam_size,
        forced_bos_token_id=query.forced[0] if query.forced else None,
        forced_eos_token_id=None,
        return_dict_in_generate=True,
        output_scores=True,
        **(beams if query.beam_size > 1 else {}),
    )
    end = model.config.eos_token_id
    written = [sequence[1 + len(query.forced) :] for sequence in found.sequences.tolist()]
    tokens = [tuple(each[: each.index(end)] if end in each else each) for each in written]
    return tokens, found.sequences_scores.tolist() if query.beam_size > 1 else None


class Awaited(Future):
    def cancelled(self):
        """It is asked at every step, and a server's results take no lock for that either."""
        return False


@contextmanager
def engine_search(folder, device="cpu"):
    """Yield a function that searches all its queries in one batch."""
    bundle = Bundle.open(folder)
    engine = Engine({bundle: "model"}, partial(open_backend, [bundle], Options(device)), Metrics())

    def search(queries):
        caller, results = Caller(), []
        for query in queries:
            results.append(Awaited())
            engine.submit(bundle, query, caller, results[-1])
        return [result.result() for result in results]

    try:
        yield search
    finally:
        engine.close()


def assert_same_search(model, folder, queries):
    with engine_search(folder) as search:
        for query, found in zip(queries, search(queries), strict=True):
            tokens, scores = by_transformers(model, query)
            assert [each.tokens for each in found] == tokens
            if scores:
                torch.testing.assert_close([each.score for each in found], scores, atol=1e-3, rtol=0)
