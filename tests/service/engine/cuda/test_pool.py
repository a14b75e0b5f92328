"""The device pool against PyTorch, whatever its rows have held and whoever shares the batch."""

from functools import partial
from itertools import takewhile

import numpy as np
import pytest
import torch

from tolka.export.graphs.choice import ExactChoice
from tolka.model.checkpoint import load_checkpoint
from tolka.service.engine.cuda import pool
from tolka.service.engine.cuda.pool import CudaPool, CudaSessions
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.devices import choose_device
from tolka.service.engine.pool import RowCopy

ROWS = 11  # no power of two, so that the last bucket is an odd one


class Rows:
    """Drives a pool with random tokens, and remembers what each row should hold."""

    def __init__(self, bundle, provider):
        self.pool = CudaPool(bundle.manifest.shape, CudaSessions.open(bundle, provider, ROWS))
        self.pool.capture()
        self.random = np.random.default_rng(0)
        self.sources, self.targets = [], []

    def join(self, *lengths):
        sources = [self.random.integers(3, 60, length).tolist() for length in lengths]
        self.pool.write_sources(len(self.sources), sources)
        self.sources += sources
        self.targets += [[] for _ in sources]

    def keep(self, count):
        del self.sources[count:], self.targets[count:]

    def copy(self, *pairs):
        copies = []
        for origin, destination in pairs:
            source, target = self.sources[origin], self.targets[origin]
            held = self.sources[destination : destination + 1] == [source]
            same = map(int.__eq__, target, self.targets[destination] if held else [])
            shared = sum(takewhile(bool, same))
            copies.append(RowCopy(origin, destination, len(target), 0 if held else len(source), shared))
            self.sources[destination : destination + 1] = [source]
            self.targets[destination : destination + 1] = [list(target)]
        self.pool.copy_rows(copies)

    def step(self):
        for target in self.targets:
            target.append(int(self.random.integers(3, 60)))
        rows = [
            (target[-1], len(target) - 1, len(source))
            for source, target in zip(self.sources, self.targets, strict=True)
        ]
        return [each.copy() for each in self.pool.step(*np.array(rows, np.int32).T)]


@pytest.fixture
def rows(toy, provider):
    return Rows(toy, provider)


@pytest.fixture
def check_step(rows, toy_for):
    """Step, and compare each row with the PyTorch model given that row alone."""
    checkpoint = load_checkpoint(str(toy_for("gated-t5", "float32")[0]))
    model, choice = checkpoint.model, ExactChoice(checkpoint.model, checkpoint.tokens)

    @torch.no_grad()
    def check():
        for ids, scores, source, target in zip(*rows.step(), rows.sources, rows.targets, strict=True):
            encoded = model.encode(torch.tensor([source]), torch.zeros(1, len(source), dtype=torch.bool))
            expected = choice.log_probabilities(model.decode(torch.tensor([target]), encoded, {})[0, -1])
            np.testing.assert_allclose(scores, expected[ids], atol=2e-3)
            np.testing.assert_allclose(scores, expected.topk(len(ids)).values, atol=2e-3)

    return check


def test_sentences_join_mid_batch_at_every_size(rows, check_step):
    for length in range(1, ROWS + 1):
        rows.join(3 * length)
        check_step()


def test_a_reused_row_forgets_what_it_held(rows, check_step):
    rows.join(40, 33, 9, 1)
    for _ in range(12):
        rows.step()
    rows.keep(1)
    check_step()
    rows.join(2, 5)
    for _ in range(2):
        check_step()


def test_rows_are_forked_and_moved(rows, check_step):
    rows.join(14, 6, 21)
    check_step()
    rows.copy((0, 3), (0, 4), (2, 5))
    check_step()
    rows.copy((3, 0))  # between beams of one sentence: the target alone
    check_step()
    rows.copy((5, 1), (4, 2))
    rows.keep(3)
    check_step()


def test_a_row_is_moved_before_a_new_sentence_takes_its_place(rows, check_step):
    rows.join(9, 6, 21)
    rows.step()
    rows.copy((2, 0))
    rows.keep(2)
    rows.join(17)
    check_step()


def test_beams_fork_within_the_step_s_own_run(rows, check_step, monkeypatch):
    monkeypatch.setattr(pool, "_run", partial(count_runs, runs := [], pool._run))
    rows.join(14, 6)
    for pairs in ([(0, 2), (1, 3)], [(2, 0)], [(1, 3), (0, 2)]):
        rows.step()
        rows.copy(*pairs)
        check_step()
    assert len(runs) == 1  # the encoder's


def count_runs(runs, run, *arguments, **inputs):
    runs.append(run(*arguments, **inputs))


def test_the_longest_source_and_target_fit_in_the_last_row(toy, rows, check_step):
    shape = toy.manifest.shape
    rows.join(*[2] * (ROWS - 1), shape.max_source_tokens)
    for _ in range(shape.max_target_tokens - 2):
        rows.step()
    rows.copy((ROWS - 1, 0))
    for _ in range(2):
        check_step()


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["toy", "toy_half", pytest.param("t5_half", marks=pytest.mark.slow)])
def test_cuda_graphs_change_nothing(name, request):
    device = choose_device("cuda").device

    def history(capture):
        rows, steps = Rows(request.getfixturevalue(name), Provider(device, capture=capture)), []
        for length in range(1, ROWS + 1):
            rows.join(2 * length)
            steps += rows.step()
        for count in reversed(range(1, ROWS)):
            rows.copy((count, 0))
            rows.keep(count)
            steps += rows.step()
        return steps

    for replayed, launched in zip(history(True), history(False), strict=True):
        np.testing.assert_array_equal(replayed, launched)
