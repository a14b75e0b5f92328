from hypothesis import given, settings
from hypothesis import strategies as st

from tests.service.engine.fakes import ENDLESS, TOKENS, FakePool, candidates, offers
from tolka.service.engine.scheduling.batch import Batch
from tolka.service.engine.scheduling.search import Query, start_search
from tolka.service.engine.scheduling.submission import Submission
from tolka.service.quirks import quirks_of
from tolka.service.telemetry.metrics import Metrics

queries = st.builds(
    Query,
    source=st.lists(st.integers(2, 9), min_size=1, max_size=30).map(tuple),
    max_tokens=st.integers(3, 14),
    beam_size=st.sampled_from([1, 1, 2, 4, 8]),
    forced=st.sampled_from([(), (), (5,)]),
    avoid_repeats=st.booleans(),
    detours=st.sampled_from([None, quirks_of("t5").detours]),
)


def with_no_cache(query):
    search = start_search(query, TOKENS.end)
    while True:
        rows = [candidates(query.source, (TOKENS.start, *beam)) for beam in search.beams]
        if not search.advance(offers(*rows), list(range(len(rows)))):
            break
    return search.finished


def new_batch(pool):
    return Batch(pool, TOKENS, Metrics(), "fake")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(queries, st.integers(0, 3), st.booleans()), min_size=1, max_size=12))
def test_results_do_not_depend_on_who_joins_or_leaves(arrivals):
    batch, sentences = new_batch(FakePool()), []
    for query, steps, cancel_previous in arrivals:
        while batch.free_rows < query.beam_size:
            batch.step()
        if cancel_previous and sentences:
            sentences[-1].result.cancel()
        sentences.append(Submission(query, kv_bytes=7))
        batch.join(sentences[-1:])
        for _ in range(steps):
            if batch:
                batch.step()
    while batch:
        batch.step()
    for sentence in sentences:
        assert sentence.result.cancelled() or sentence.result.result(0) == with_no_cache(sentence.query)
    assert (batch.free_rows, batch.kv_bytes) == (batch.rows, 0)


def test_a_cancelled_sentence_frees_its_rows_at_the_next_step():
    batch = new_batch(pool := FakePool())
    stays, goes = Submission(Query((ENDLESS, 2), 50), 0), Submission(Query((ENDLESS, 3), 50, beam_size=4), 0)
    batch.join([goes, stays])
    batch.step()
    goes.result.cancel()
    batch.step()
    assert batch.free_rows == batch.rows - 1
    batch.step()
    assert pool.batch_sizes == [2, 5, 1]


def test_a_beam_that_does_not_fork_is_never_copied():
    batch = new_batch(pool := FakePool())
    batch.join([Submission(Query((ENDLESS, token), 9), 0) for token in range(2, 8)])
    while batch:
        batch.step()
    assert pool.copies == []


def test_forks_copy_the_source_only_into_new_rows():
    batch = new_batch(pool := FakePool())
    batch.join([Submission(Query((ENDLESS, 2), 20, beam_size=4), 0)])
    while batch:
        batch.step()
    assert len(pool.copies) > 3
    assert sum(bool(copy.source_tokens) for copy in pool.copies) == 3


def test_avoiding_repeats_breaks_a_loop():
    def written(avoid_repeats):
        search = start_search(Query((2,), 30, avoid_repeats=avoid_repeats), TOKENS.end)
        while search.advance(offers(([7, TOKENS.end], [-0.1, -3.0])), [0]):
            pass
        return search.finished[0].tokens, search.finished[0].complete

    assert written(False) == ((7,) * 30, False)
    assert written(True) == ((7,) * 4, True)
