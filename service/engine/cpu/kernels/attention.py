"""Attention. A position's keys for all heads, then its values, lie together, so a sequence is one run of memory.

Queries come multiplied by attention's scale. `bias` is by distance: key k adds bias[head, reach - q + k] to the score
of query q, where the last axis is 2 * reach + BIAS_MARGIN long.
"""

from typing import Annotated

from numpy import float32

from tolka.service.engine.conventions import NEVER
from tolka.service.engine.cpu.kernels.interface import Cache, Codes, Floats, Ints, operator, require
from tolka.service.engine.cpu.kernels.lanes import (
    Lanes,
    convert,
    exp,
    fold,
    full,
    kernel,
    larger,
    load,
    pair_sums,
    peak,
    prefetch,
    repeat,
    scratch,
    smaller,
    store,
    total,
)
from tolka.service.engine.cpu.kernels.rows import STRIDE, quantise, scaled, unscale
from tolka.service.engine.cpu.layout import BIAS_MARGIN, HEAD_STRIDE

_LINE_BYTES = 64


@kernel
def _read(sequence: Cache, position: int, channel: int) -> Lanes:
    return convert(load(sequence, (position, channel), HEAD_STRIDE), float32)


@kernel
def _weighted(sequence: Cache, weights: Floats, position: int, channel: int) -> Lanes:
    return _read(sequence, position, channel) * repeat(load(weights, position, 1), HEAD_STRIDE)


@kernel
def _softmax(scores: Floats, length: int, bias: Floats, first: int) -> float:
    """In place, all but the division: returns its factor."""
    store(scores, length, full(NEVER, BIAS_MARGIN, float32))
    largest, sums = full(NEVER, BIAS_MARGIN, float32), full(0, BIAS_MARGIN, float32)
    for key in range(0, length, BIAS_MARGIN):
        largest = larger(load(scores, key, BIAS_MARGIN) + load(bias, first + key, BIAS_MARGIN), largest)
    top = peak(largest)
    for key in range(0, length, BIAS_MARGIN):
        weights = exp(load(scores, key, BIAS_MARGIN) + load(bias, first + key, BIAS_MARGIN) - top)
        store(scores, key, weights)
        sums += weights
    factor: float = 1 / total(sums)
    return factor


@kernel
def _attend(
    query: Floats, sequence: Cache, length: int, bias: Floats, first: int, scores: Floats, upcoming: Cache, out: Floats
) -> None:
    """softmax(query . keys + bias[:, first:]) @ values, for each head of `scores`, over `length` positions.

    Four positions go at a time; for keys past the end, the last stands in and gets no weight. The work waits for
    memory, so `upcoming`, the next sequence to be read, is fetched a little at each turn.
    """
    heads, width, last = len(scores), len(out), length - 1
    head_dim, line, fetched = width // heads, _LINE_BYTES // upcoming.itemsize, 0
    for at in range(0, length, 4):
        for head in range(heads):
            a = b = c = d = full(0, HEAD_STRIDE, float32)
            for channel in range(head * head_dim, (head + 1) * head_dim, HEAD_STRIDE):
                asked = load(query, channel, HEAD_STRIDE)
                a += asked * _read(sequence, at, channel)
                b += asked * _read(sequence, min(at + 1, last), channel)
                c += asked * _read(sequence, min(at + 2, last), channel)
                d += asked * _read(sequence, min(at + 3, last), channel)
                prefetch(upcoming, (0, min(fetched, upcoming.size)))
                fetched += line
            store(scores, (head, at), fold(pair_sums(pair_sums(a, b), pair_sums(c, d)), 4))
    for head in range(heads):
        weights = scores[head]
        factor = _softmax(weights, length, bias[head], first)
        for channel in range(head * head_dim, (head + 1) * head_dim, HEAD_STRIDE):
            a = b = c = d = full(0, HEAD_STRIDE, float32)
            for at in range(0, length - 3, 4):
                a += _weighted(sequence, weights, at, width + channel)
                b += _weighted(sequence, weights, at + 1, width + channel)
                c += _weighted(sequence, weights, at + 2, width + channel)
                d += _weighted(sequence, weights, at + 3, width + channel)
                prefetch(upcoming, (0, min(fetched, upcoming.size)))
                fetched += line
            for at in range(length - length % 4, length):
                a += _weighted(sequence, weights, at, width + channel)
            store(out, channel, ((a + b) + (c + d)) * factor)


@kernel
def _keep(sums: Ints, step: float, affine: Floats, first: int, out: Cache) -> None:
    """A product's columns from `first` on, as the cache holds them."""
    for column in range(0, len(out), STRIDE):
        x = scaled(sums, step, affine, first + column)
        store(out, column, convert(smaller(larger(x, -128.0), 127.0) if out.itemsize == 1 else x, out.dtype))


@operator(over="rows")
def remember(
    row: int,
    sums: Annotated[Ints, "rows width"],
    steps: Annotated[Floats, "rows"],
    affine: Annotated[Floats, "2 width"],
    cache: Annotated[Cache, "layers slots capacity width"],
    layer: int,
    slots: Annotated[Ints, "rows"],
    positions: Annotated[Ints, "rows"],
    out_unused: Annotated[Codes, "0"],
) -> None:
    """Writes each source token's keys and values for one layer into the cache."""
    slot, position = slots[row], positions[row]
    require(0 <= layer < cache.shape[0] and 0 <= slot < cache.shape[1] and 0 <= position < cache.shape[2])
    _keep(sums[row], steps[row], affine, 0, cache[layer, slot, position])


@operator(over="rows")
def attend_cached(
    row: int,
    sums: Annotated[Ints, "rows columns"],
    steps: Annotated[Floats, "rows"],
    affine: Annotated[Floats, "2 columns"],
    cache: Annotated[Cache, "layers slots capacity 2*width"],
    layer: int,
    slots: Annotated[Ints, "rows"],
    lengths: Annotated[Ints, "rows"],
    bias: Annotated[Floats, "heads distances"],
    value_steps: Annotated[Floats, "width"],
    lane_limit: float,
    out_codes: Annotated[Codes, "rows width"],
    out_steps: Annotated[Floats, "rows"],
) -> None:
    """One query a row, over the `lengths` positions in its slot. Keys and values after the query join those."""
    heads, width, reach = len(bias), len(value_steps), (bias.shape[1] - BIAS_MARGIN) // 2
    appends = sums.shape[1] == 3 * width
    slot, length, following = slots[row], lengths[row] + appends, min(row + 1, len(slots) - 1)
    require((appends or sums.shape[1] == width) and heads > 0 and width % (heads * HEAD_STRIDE) == 0)
    require(0 <= layer < cache.shape[0] and 0 < length <= min(cache.shape[2], reach))
    require(0 <= slot < cache.shape[1] and 0 <= slots[following] < cache.shape[1])
    query, mixed = scratch(1, width, float32)[0], scratch(1, width, float32)[0]
    scores = scratch(heads, length + BIAS_MARGIN, float32)
    sequence, upcoming = cache[layer, slot], cache[layer, slots[following]][: lengths[following]]
    unscale(sums[row], steps[row], affine, query)
    if appends:
        _keep(sums[row], steps[row], affine, width, sequence[length - 1])
    _attend(query, sequence, length, bias, reach - (length - 1), scores, upcoming, mixed)
    for column in range(0, width, STRIDE):
        store(mixed, column, load(mixed, column, STRIDE) * load(value_steps, column, STRIDE))
    out_steps[row] = quantise(mixed, True, lane_limit, out_codes[row])


@operator(over="sentences*heads")
def attend_within(
    part: int,
    sums: Annotated[Ints, "rows 3*width"],
    steps: Annotated[Floats, "rows"],
    affine: Annotated[Floats, "3 2 width"],
    ends: Annotated[Ints, "sentences"],
    bias: Annotated[Floats, "heads distances"],
    out: Annotated[Floats, "rows width"],
) -> None:
    """The encoder's attention, for one head of one sentence. Sentences lie end to end, with no padding."""
    heads, width, reach = len(bias), out.shape[1], (bias.shape[1] - BIAS_MARGIN) // 2
    sentence, head = divmod(part, heads)
    start, head_dim = ends[sentence - 1] if sentence else 0, width // heads
    length, first = ends[sentence] - start, head * head_dim
    require(width % (heads * HEAD_STRIDE) == 0 and start >= 0 and 0 < length <= min(reach, len(sums) - start))
    queries, sequence = scratch(length, head_dim, float32), scratch(length, 2 * head_dim, float32)
    scores = scratch(1, length + BIAS_MARGIN, float32)
    for position in range(length):
        for kind in range(3):
            into = queries[position] if kind == 0 else sequence[position, (kind - 1) * head_dim :]
            for channel in range(0, head_dim, HEAD_STRIDE):
                x = convert(load(sums, (start + position, kind * width + first + channel), HEAD_STRIDE), float32)
                scale = load(affine, (kind, 0, first + channel), HEAD_STRIDE) * steps[start + position]
                store(into, channel, x * scale + load(affine, (kind, 1, first + channel), HEAD_STRIDE))
    for position in range(length):
        mixed = out[start + position, first : first + head_dim]
        _attend(queries[position], sequence, length, bias[head:], reach - position, scores, sequence[:0], mixed)
