import pytest

from tests.service.engine.fakes import offers
from tolka.service.engine.scheduling.search import Query, start_search
from tolka.service.quirks import quirks_of

END, USUAL, RIVAL, LAST_RIVAL, FILLER = 1, 2, 3, 4, 5
LENGTH, LEVELS = 12, quirks_of("t5").detours


def search_through(cost_after, fork_at=0, detours=LEVELS):
    """At one place three tokens compete, and each sets the cost of all later tokens. Also returns the steps taken."""
    search, steps = start_search(Query((9,), 30, detours=detours), END), 0
    while True:
        (beam,), steps = search.beams, steps + 1
        if len(beam) == fork_at:
            ids, scores = [USUAL, END, RIVAL, LAST_RIVAL], [-1.0, -1.2, -2.0, -2.5]
        else:
            ids = [END if len(beam) == LENGTH else FILLER, END if len(beam) < LENGTH else FILLER]
            scores = [-cost_after[beam[fork_at]] if len(beam) > fork_at else -0.1, -9.0]
        if not search.advance(offers((ids, scores)), [0]):
            return search.finished[0], steps


@pytest.mark.parametrize("fork_at", [0, 3])
def test_an_unlikely_stretch_gives_way_to_the_first_rival_that_does_better(fork_at):
    found, steps = search_through({USUAL: 2.0, RIVAL: 2.0, LAST_RIVAL: 0.1}, fork_at)
    assert found.tokens == (FILLER,) * fork_at + (LAST_RIVAL,) + (FILLER,) * (LENGTH - fork_at - 1)
    assert found.score == pytest.approx(-(2.5 + 0.1 * LENGTH) / (LENGTH + 1))
    assert (found.strayed, steps) == (True, LENGTH + 1 + 5 + 4)  # each failed try ran until it cost more than 9


def test_a_likely_stretch_costs_no_step():
    found, steps = search_through({USUAL: 1.2, RIVAL: 0.1})
    assert (found.tokens[0], found.strayed, steps) == (USUAL, False, LENGTH + 1)


def test_where_no_rival_does_better_the_result_is_that_of_greedy_search():
    costs = {USUAL: 2.0, RIVAL: 2.0, LAST_RIVAL: 2.0}
    (found, _), (greedy, _) = search_through(costs), search_through(costs, detours=None)
    assert found == greedy._replace(strayed=True)


def test_a_search_that_stays_unsure_after_its_detours_is_given_up():
    search = start_search(Query((9,), 200, detours=LEVELS), END)
    while search.advance(offers(([USUAL, RIVAL], [-2.0, -2.5])), [0]):
        pass
    assert (len(search.finished[0].tokens), search.finished[0].complete) == (27, False)
