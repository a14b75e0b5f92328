"""The best next tokens. A rough product, the preview or the int8 output layer, names a few, which are scored in full.

The rough product comes in slices of the vocabulary, so that its sums never leave the processor's cache. From one slice
to the next go a row's shortlist (`ids` and `rough` scores, in no order) and `mass`: a whole power of two that is
above exp(score) for every token so far, and the sum of all their exp(score) in units of it.
"""

import math
from typing import Annotated

from numpy import float32, int32

from tolka.service.engine.conventions import CANDIDATES, NEVER
from tolka.service.engine.cpu.kernels.interface import Codes, Floats, Ints, Longs, Weights, operator, require
from tolka.service.engine.cpu.kernels.lanes import (
    Lanes,
    above,
    convert,
    exp,
    full,
    kernel,
    larger,
    least,
    load,
    lowest_bit,
    peak,
    prefetch,
    reinterpret,
    scratch,
    smaller,
    store,
    total,
)
from tolka.service.engine.cpu.kernels.rows import STRIDE, scaled
from tolka.service.engine.cpu.layout import BLOCK, SHORTLIST_STRIDE

_EMPTY = NEVER / 2  # a free place's score, which neither padding nor a banned token beats
_NO_TOKEN = -1
_LOG2_E = math.log2(math.e)
_OVERSHOOT = 1.0407  # of `_rough_exp`, on average


@kernel
def _rough_exp(x: Lanes, power: float) -> Lanes:
    """exp(x) / 2^power, within 6%, at a quarter of the cost. Its error is the same for every whole `power`.

    From 512 on, a float32's low 23 bits are a fixed-point number. Shifted up, they read as an exponent and a mantissa.
    """
    return reinterpret(reinterpret(larger(x * _LOG2_E + (512 + 127 - power), 513.0), int32) << 9, float32)


@kernel
def _weakest(rough: Floats) -> tuple[int, float]:
    """The place of the lowest score, and that score."""
    lowest = load(rough, 0, SHORTLIST_STRIDE)
    for first in range(SHORTLIST_STRIDE, len(rough), SHORTLIST_STRIDE):
        lowest = smaller(lowest, load(rough, first, SHORTLIST_STRIDE))
    score, stronger = least(lowest), 0
    for first in range(0, len(rough), SHORTLIST_STRIDE):
        stronger |= above(load(rough, first, SHORTLIST_STRIDE), score) << first
    return lowest_bit(~stronger), score


@operator(over="rows")
def shortlist(
    row: int,
    sums: Annotated[Ints, "rows columns"],
    steps: Annotated[Floats, "rows"],
    affine: Annotated[Floats, "2 columns"],
    first_token: int,
    codes: Annotated[Codes, "rows width"],
    ids: Annotated[Ints, "earlier places"],
    rough: Annotated[Floats, "earlier places"],
    mass: Annotated[Floats, "earlier 2"],
    out_codes: Annotated[Codes, "rows width"],
    out_ids: Annotated[Ints, "rows places"],
    out_rough: Annotated[Floats, "rows places"],
    out_mass: Annotated[Floats, "rows 2"],
) -> None:
    """Takes in one slice. Before the first, the shortlist has no rows.

    The codes are handed on to the next slice's product, or onnxruntime would run all the products first.
    """
    columns, places, goes_on = sums.shape[1], ids.shape[1], len(ids) > 0
    require(0 < places <= 64 and len(ids) == goes_on * len(sums))
    for column in range(0, codes.shape[1], BLOCK):
        store(out_codes, (row, column), load(codes, (row, column), BLOCK))
    no_ids, no_scores = full(_NO_TOKEN, SHORTLIST_STRIDE, int32), full(_EMPTY, SHORTLIST_STRIDE, float32)
    for first in range(0, places, SHORTLIST_STRIDE):
        store(out_ids, (row, first), load(ids, (row, first), SHORTLIST_STRIDE) if goes_on else no_ids)
        store(out_rough, (row, first), load(rough, (row, first), SHORTLIST_STRIDE) if goes_on else no_scores)
    old_power, old_sum = (mass[row, 0], mass[row, 1]) if goes_on else (float32(_EMPTY), float32(0))
    scores, largest = scratch(1, columns, float32)[0], full(_EMPTY, STRIDE, float32)
    for column in range(0, columns, STRIDE):
        x = scaled(sums[row], steps[row], affine, column)
        store(scores, column, x)
        largest = larger(x, largest)
    power, added = max(old_power, math.ceil(peak(largest) * _LOG2_E)), full(0, STRIDE, float32)
    place, bar = _weakest(out_rough[row])
    for column in range(0, columns, STRIDE):
        x = load(scores, column, STRIDE)
        added += _rough_exp(x, power)
        bits = above(x, bar)
        while bits:
            token, bits = column + lowest_bit(bits), bits & (bits - 1)
            if scores[token] > bar:
                out_ids[row, place], out_rough[row, place] = first_token + token, scores[token]
                place, bar = _weakest(out_rough[row])
    out_mass[row, 0], out_mass[row, 1] = power, old_sum * math.exp((old_power - power) / _LOG2_E) + total(added)


@kernel
def _rank(ids: Longs, scores: Floats, token: int, score: float) -> None:
    """Into a list that is sorted, best first."""
    place = len(ids) - 1
    if score > scores[place]:
        while place and scores[place - 1] < score:
            ids[place], scores[place] = ids[place - 1], scores[place - 1]
            place -= 1
        ids[place], scores[place] = token, score


@operator(over="rows")
def rescore(
    row: int,
    states: Annotated[Floats, "rows width"],
    ids: Annotated[Ints, "rows places"],
    rough: Annotated[Floats, "rows places"],
    mass: Annotated[Floats, "rows 2"],
    table: Annotated[Weights, "vocabulary width"],
    terms: Annotated[Floats, "vocabulary 3"],
    out_ids: Annotated[Longs, f"rows {CANDIDATES}"],
    out_scores: Annotated[Floats, f"rows {CANDIDATES}"],
) -> None:
    """log_softmax(table @ states * scale + bias) + ban, where `terms` are each token's scale, bias and ban.

    The tokens that are not on the shortlist count towards the softmax's sum with their rough scores, moved to the
    level of the exact ones: a preview leaves out what all scores share.
    """
    places, width, power = ids.shape[1], states.shape[1], mass[row, 0]
    exact = scratch(1, places, float32)[0]
    for place in range(places):
        token = ids[row, place]
        require(_NO_TOKEN <= token < len(table))
        prefetch(terms, (token, 0))
        for column in range(0, width, BLOCK):
            prefetch(table, (token, column))
    level, listed = 0.0, 0
    for place in range(places):
        token = ids[row, place]
        exact[place] = NEVER
        if token != _NO_TOKEN:
            dot = full(0, BLOCK, float32)
            for column in range(0, width, BLOCK):
                dot += convert(load(table, (token, column), BLOCK), float32) * load(states, (row, column), BLOCK)
            exact[place] = total(dot) * terms[token, 0] + terms[token, 1]
            level, listed = level + exact[place] - rough[row, place], listed + 1
    best, rough_mass = full(NEVER, SHORTLIST_STRIDE, float32), full(0, SHORTLIST_STRIDE, float32)
    for first in range(0, places, SHORTLIST_STRIDE):
        best = larger(load(exact, first, SHORTLIST_STRIDE), best)
        rough_mass += _rough_exp(load(rough, (row, first), SHORTLIST_STRIDE), power)
    highest = peak(best)
    unlisted = max(mass[row, 1] - total(rough_mass), 0.0) / _OVERSHOOT
    whole = unlisted * math.exp(min(power / _LOG2_E + level / listed - highest, 60.0))
    for first in range(0, places, SHORTLIST_STRIDE):
        whole += total(exp(load(exact, first, SHORTLIST_STRIDE) - highest))
    normaliser = highest + math.log(whole)
    for rank in range(CANDIDATES):
        out_ids[row, rank], out_scores[row, rank] = 0, NEVER
    for place in range(places):
        token = ids[row, place]
        if token != _NO_TOKEN:
            _rank(out_ids[row], out_scores[row], token, exact[place] - normaliser + terms[token, 2])
