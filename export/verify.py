"""Runs a bundle as the server will, and compares it with the PyTorch model that it came from."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from tolka.export.calibration.samples import decode_samples
from tolka.export.graphs.choice import ExactChoice
from tolka.model.checkpoint import Checkpoint
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.devices import open_backend
from tolka.service.errors import SetupError
from tolka.service.manifest import Precision
from tolka.service.options import Options

_TOLERANCE: dict[Precision, float] = {"float32": 1e-3, "float16": 0.05, "int8": 0.5}
_LENGTHS = (17, 12, 9)  # they differ so that padding is checked too
_EACH = 2


class Verdict(NamedTuple):
    agreement: float  # the share of steps with the same best token
    score_error: float  # the mean difference in that token's log-probability


def verify(bundle: Bundle, checkpoint: Checkpoint) -> Verdict:
    random = np.random.default_rng(1)
    with ThreadPoolExecutor(1) as beside:  # fusing takes seconds, in a process of its own
        opening = beside.submit(open_backend, [bundle], Options(threads=1), alone=lambda: False)
        samples = decode_samples(checkpoint, [(_EACH, length) for length in _LENGTHS], random, past_end=True)
    sources = [source for sample in samples for source in sample.source.tolist()]
    steps = min(_LENGTHS)
    targets = torch.cat([sample.target[:, :steps] for sample in samples]).int().numpy()
    states = torch.cat([sample.states[:, :steps] for sample in samples])
    expected = ExactChoice(checkpoint.model, checkpoint.tokens).log_probabilities(states).numpy()

    backend = opening.result()
    pool = backend.new_pool(bundle, 0)
    pool.write_sources(0, sources)
    rows, lengths = np.arange(len(sources)), np.array([len(source) for source in sources], np.int32)
    same, errors = [], []
    for position in range(steps):
        ids, scores = pool.step(targets[:, position], np.full_like(lengths, position), lengths)
        same.append(ids[:, 0] == expected[:, position].argmax(-1))
        errors.append(np.abs(scores[:, 0] - expected[rows, position, ids[:, 0]]))
    verdict = Verdict(float(np.mean(same)), float(np.mean(errors)))

    inputs = {"source_ids": np.array(sources[0], np.int32), "target_ids": targets[0]}
    attention = backend.inspect_session(bundle, 0).run(None, inputs)
    precision = bundle.manifest.precision
    if not (verdict.score_error <= _TOLERANCE[precision] and all(np.isfinite(each).all() for each in attention)):
        remedy = "Please report this." if precision == "float32" else "Try --precision float32."
        raise SetupError(
            f"The {precision} graphs differ from the model (by {verdict.score_error:.3g} in log-probability), "
            f"so no bundle was written. {remedy}"
        )
    return verdict
