"""Each kernel against the stock operators that it replaces, in every build, with a guard page after every array."""

import math

import numpy as np
import pytest
from llvmlite import binding
from numpy import float32, int8, int32, int64, uint8
from numpy.testing import assert_allclose, assert_array_equal

from tests.service.engine.cpu.operators import fused, stock
from tolka.service.engine.conventions import CANDIDATES, NEVER, WEIGHT_LIMIT
from tolka.service.engine.cpu import shelf
from tolka.service.engine.cpu.fusing import packing
from tolka.service.engine.cpu.layout import BIAS_MARGIN, BLOCK, ZERO_POINT, Activation

pytestmark = pytest.mark.usefixtures("target")

ROWS, WIDTH = 5, 128


@pytest.fixture
def random():
    return np.random.default_rng(0)


def normal(random, *shape):
    return random.standard_normal(shape, float32)


def product(random, columns, rows=ROWS):
    """A product's sums, steps and affine terms, and the values that they stand for."""
    sums = random.integers(-20_000, 20_000, (rows, columns), int32)
    steps = random.uniform(0.01, 0.02, rows).astype(float32)
    affine = np.stack([random.uniform(0.005, 0.01, columns), normal(random, columns)]).astype(float32)
    return (sums, steps, affine), sums.astype(float32) * steps[:, None] * affine[0] + affine[1]


def as_codes(rows=ROWS, width=WIDTH):
    return [((rows, width), uint8), (rows, float32)]


def assert_stands_for(codes, steps, expected, zero_point=ZERO_POINT):
    assert_allclose(steps, np.abs(expected).max(1) / (127 if zero_point else 255), rtol=1e-3)
    assert_allclose(codes.astype(int32) - zero_point, expected / steps[:, None], atol=0.52)


@pytest.mark.parametrize("capacity", [0, 7])
def test_embedding(random, capacity):
    tokens, positions = np.array([0, 9, 3, 3, 1], int32), np.array([6, 0, 2, 3, 3], int32)
    table, steps = random.integers(-127, 128, (10, WIDTH), int8), normal(random, 10)
    by_position = normal(random, capacity, WIDTH)
    (found,) = fused("embed", tokens, positions, table, steps, by_position, like=[((ROWS, WIDTH), float32)])
    expected = stock("Gather", stock("DequantizeLinear", table, steps, axis=0), tokens)
    assert_allclose(found, expected + (by_position[positions] if capacity else 0), atol=1e-4)


@pytest.mark.parametrize("used", [WIDTH, 70])
@pytest.mark.parametrize("in_stream", [False, True])
@pytest.mark.parametrize("centred", [False, True])
def test_both_norms_in_both_places(random, centred, in_stream, used):
    x, norm, (given, update) = normal(random, ROWS, WIDTH) + 1, normal(random, 2, WIDTH), product(random, WIDTH)
    norm[1] *= centred
    for each in (x, norm, given[2], update):
        each[:, used:] = 0
    summed = (x + update)[:, :used]
    terms = ("LayerNormalization", summed, *norm[:, :used]) if centred else ("RMSNormalization", summed, norm[0, :used])
    expected = np.pad(stock(*terms, epsilon=1e-5), [(0, 0), (0, WIDTH - used)])
    like, settings = [((ROWS, WIDTH), float32)], (norm, 1e-5, centred, used)
    stream, *rows = fused("add_and_normalise", x, *given, *settings, in_stream, math.inf, like=like + as_codes())
    assert_allclose(stream, expected if in_stream else x + update, atol=1e-4)
    assert_stands_for(*rows, expected)
    assert_allclose(fused("normalise", x + update, *settings, like=like)[0], expected, atol=1e-4)


@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("activation", Activation)
def test_activations_and_gating(random, activation, parts):
    (sums, steps, affine), values = product(random, parts * WIDTH)
    x, gate = values[:, :WIDTH], values[:, WIDTH:] if parts > 1 else 1
    expected = {
        Activation.NONE: lambda: x,
        Activation.RELU: lambda: stock("Relu", x),
        Activation.SWISH: lambda: x * stock("Sigmoid", x),
        Activation.GELU: lambda: stock("Gelu", x),
        Activation.GELU_TANH: lambda: stock("Gelu", x, approximate="tanh"),
    }[activation]()
    signed, by_part = activation != Activation.RELU or parts > 1, np.stack(np.split(affine, parts, 1))
    rows = fused("activate", sums, steps, by_part, int(activation), signed, math.inf, like=as_codes())
    assert_stands_for(*rows, expected * gate, ZERO_POINT * signed)


def attention(queries, keys, values, bias):
    """All but `bias`, which is (heads, query, key), are (position, width)."""
    parts = queries[None], keys[None], values[None], bias[None]
    return stock("Attention", *parts, q_num_heads=len(bias), kv_num_heads=len(bias), scale=1.0)[0]


def distance_bias(random, heads, reach):
    """As the kernels take it, and as (heads, query, key)."""
    table, places = normal(random, heads, 2 * reach + BIAS_MARGIN), np.arange(reach)
    return table, table[:, reach - places[:, None] + places]


@pytest.mark.parametrize(("heads", "width"), [(4, 64), (2, 128), (4, 320), (1, 128)])
def test_the_encoder_s_attention(random, heads, width):
    lengths, reach = [1, 33, 2, 16, 7], 33
    ends, (table, bias) = np.cumsum(lengths, dtype=int32), distance_bias(random, heads, reach)
    (sums, steps, affine), values = product(random, 3 * width, ends[-1])
    terms = sums, steps, np.stack(np.split(affine, 3, 1)), ends, table
    (found,) = fused("attend_within", *terms, like=[((ends[-1], width), float32)])
    for end, length in zip(ends, lengths, strict=True):
        expected = attention(*np.split(values[end - length : end], 3, 1), bias[:, :length, :length])
        assert_allclose(found[end - length : end], expected, atol=1e-3)


@pytest.mark.parametrize("appends", [False, True])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize(("heads", "width"), [(4, 64), (2, 128), (4, 320)])
def test_the_decoder_s_attention_up_to_the_cache_s_last_byte(random, heads, width, dtype, appends):
    capacity, slots = 19, np.array([2, 0, 3, 1, 4], int32)
    lengths, (table, bias) = np.array([1, 4, 17, 6, capacity], int32), distance_bias(random, heads, capacity)
    cache, value_steps = random.integers(-5, 6, (2, ROWS, capacity, 2 * width)).astype(dtype), normal(random, width)
    given, values = product(random, width * (3 if appends else 1))
    expected_cache = cache.copy()
    if appends:
        expected_cache[1, slots, lengths - 1] = values[:, width:].round() if dtype == "int8" else values[:, width:]
    terms = cache, 1, slots, lengths - appends, table, value_steps, math.inf
    rows = fused(f"attend_cached_{dtype}", *given, *terms, like=as_codes(width=width))
    assert_allclose(cache, expected_cache, atol=1e-5)
    expected = [
        attention(query[None, :width], *np.split(cache[1, slot, :n].astype(float32), 2, 1), bias[:, n - 1 : n, :n])[0]
        for query, slot, n in zip(values, slots, lengths, strict=True)
    ]
    assert_stands_for(*rows, np.stack(expected) * value_steps)


def test_a_source_is_rounded_and_clipped_into_the_cache(random):
    (sums, steps, affine), values = product(random, WIDTH)
    cache, places = np.zeros((2, 3, 4, WIDTH), int8), np.array([[0, 0, 2, 2, 1], [0, 1, 0, 3, 2]], int32)
    fused("remember_int8", sums, steps, affine * 64, cache, 1, *places, like=[(0, uint8)])
    assert_array_equal(cache[1, *places], stock("QuantizeLinear", values * 64, float32(1), int8(0)))
    assert cache.min() == -128 and cache.max() == 127 and np.count_nonzero(cache.any(-1)) == ROWS


@pytest.mark.parametrize("density", [0, 0.03, 1])
def test_the_sparse_product_is_exact(random, density):
    codes = random.choice([1, 77, 255], (ROWS, 320)).astype(uint8) * (random.random((ROWS, 320)) < density)
    weights = random.choice([-WEIGHT_LIMIT, -1, 9, WEIGHT_LIMIT], (320, WIDTH)).astype(int8)
    (found,) = fused("sparse_product", codes, weights, like=[((ROWS, WIDTH), int32)])
    assert_array_equal(found, stock("MatMulInteger", codes, weights))


def through_avx2(x, weights, signed):
    """The product's codes, and its sums."""
    sums, ones = (x * 2**20).astype(int32), np.ones(len(x), float32)
    affine = np.stack([np.ones(x.shape[1]), np.zeros(x.shape[1])]).astype(float32)[None]
    terms = int(Activation.NONE), signed, packing.lane_limit(weights)
    codes, _ = fused("activate", sums, ones, affine, *terms, like=as_codes(*x.shape))
    panels = packing.panels(weights, ZERO_POINT * signed)
    return codes, fused("avx2_product", codes, panels, like=[((len(x), weights.shape[1]), int32)])[0]


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("rows", [1, 2, 5, 6, 13, 64])
def test_the_avx2_product_is_exact(random, target, rows, signed):
    if not target.plain_avx2:
        pytest.skip("This build uses onnxruntime's product.")
    weights, x = random.integers(-WEIGHT_LIMIT, WEIGHT_LIMIT + 1, (192, WIDTH), int8), normal(random, rows, 192)
    codes, found = through_avx2(x if signed else np.abs(x), weights, signed)
    assert_array_equal(found, stock("MatMulInteger", codes, weights, uint8(ZERO_POINT * signed)))


@pytest.mark.parametrize("signed", [False, True])
def test_sixteen_bits_hold_the_worst_inputs(random, target, signed):
    """Cauchy-Schwarz is tight for inputs parallel to the weights. Sweeping their size finds the worst rounding too."""
    if not target.plain_avx2:
        pytest.skip("This build uses onnxruntime's product.")
    highest = 0
    for size in (WEIGHT_LIMIT, 63, 47, 31, 17, 9):
        for column in (np.full(BLOCK, size), random.choice([-size, size] if signed else [0, size], BLOCK)):
            weights = np.tile(np.stack([column, -column], 1), (1, BLOCK // 2)).astype(int8)
            x = column * (1 + np.linspace(0, 0.05, 200)[:, None] * random.random((200, BLOCK)))
            codes, found = through_avx2(x.astype(float32) / 64, weights, signed)
            values = codes.astype(int64) - ZERO_POINT * signed
            assert_array_equal(found, values @ weights)
            highest = max(highest, (values * column).reshape(-1, BLOCK // 4, 2, 2).sum((1, 3)).max())
    assert 0.97 * 2**15 < highest < 2**15


@pytest.mark.parametrize("vocabulary", [40, 300])
def test_the_best_tokens_and_their_scores(random, vocabulary):
    states, table = normal(random, ROWS, WIDTH), random.integers(-127, 128, (vocabulary, WIDTH), int8)
    terms = np.stack([np.full(vocabulary, 0.004), normal(random, vocabulary), np.zeros(vocabulary)], 1).astype(float32)
    logits = stock("MatMul", states, table.T.astype(float32)) * terms[:, 0] + terms[:, 1]
    terms[logits[0].argmax(), 2] = NEVER
    sums = packing.in_blocks((logits * 100 + 700).round().astype(int32), 1)  # coarse, and at another level
    affine = np.stack([np.full(sums.shape[1], 0.01), NEVER * (np.arange(sums.shape[1]) >= vocabulary)]).astype(float32)
    found = [np.zeros((0, 32), int32), np.zeros((0, 32), float32), np.zeros((0, 2), float32)]
    like = [((ROWS, BLOCK), uint8), *(((ROWS, each.shape[1]), each.dtype) for each in found)]
    for first in range(0, vocabulary, 128):
        part = sums[:, first : first + 128], np.ones(ROWS, float32), affine[:, first : first + 128]
        _, *found = fused("shortlist", *part, first, np.zeros((ROWS, BLOCK), uint8), *found, like=like)
    like = [((ROWS, CANDIDATES), int64), ((ROWS, CANDIDATES), float32)]
    ids, scores = fused("rescore", states, *found, table, terms, like=like)
    expected = stock("TopK", stock("LogSoftmax", logits) + terms[:, 2], [CANDIDATES], outputs=2)
    assert_array_equal(ids, expected[1])
    assert_allclose(scores, expected[0], atol=1e-3)


def test_values_that_are_no_numbers_harm_no_other_row(random):
    x = normal(random, ROWS, WIDTH)
    x[0], x[1, 3], x[2] = np.nan, np.inf, 0
    codes, steps = fused("encode_rows", x, math.inf, like=as_codes())
    assert (codes[2] == ZERO_POINT).all()
    assert_stands_for(codes[3:], steps[3:], x[3:])


def cached(**changes):
    """A call of the decoder's attention that is at every limit, but for the changes."""
    given = {
        "sums": np.zeros((1, 192), int32),
        "steps": np.ones(1, float32),
        "affine": np.ones((2, 192), float32),
        "cache": np.zeros((2, 3, 8, 128), int8),
        "layer": 1,
        "slots": np.array([2], int32),
        "lengths": np.array([7], int32),
        "bias": np.zeros((4, 2 * 8 + BIAS_MARGIN), float32),
        "value_steps": np.ones(64, float32),
    }
    given |= {name: np.array(each, given[name].dtype) if name != "layer" else each for name, each in changes.items()}
    return fused("attend_cached_int8", *given.values(), math.inf, like=as_codes(1, 64))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        *(({"layer": layer}, "out of range") for layer in (-1, 2)),
        *(({"slots": [slot]}, "out of range") for slot in (-1, 3)),
        *(({"lengths": [length]}, "out of range") for length in (-1, 8, 2**31 - 1)),
        ({"bias": np.zeros((4, 2 * 7 + BIAS_MARGIN))}, "out of range"),
        ({"bias": np.zeros((3, 2 * 8 + BIAS_MARGIN))}, "out of range"),
        ({"steps": np.ones(2)}, "disagree on rows"),
        ({"cache": np.zeros((2, 3, 8, 64))}, "disagree on 2"),
        ({"cache": np.zeros((3, 8, 128))}, "an input is not"),
        ({"sums": np.zeros((1, 190)), "affine": np.ones((2, 190))}, "no multiple of 64"),
    ],
)
def test_one_past_any_limit_is_refused(changes, cause):
    assert cached()[1] > 0
    with pytest.raises(RuntimeError, match=cause):
        cached(**changes)


@pytest.mark.parametrize(("token", "position"), [(-1, 0), (3, 0), (0, -1), (0, 2)])
def test_a_token_or_position_outside_its_table_is_refused(token, position):
    tables = np.zeros((3, BLOCK), int8), np.ones(3, float32), np.zeros((2, BLOCK), float32)
    with pytest.raises(RuntimeError, match="out of range"):
        fused("embed", np.array([token], int32), np.array([position], int32), *tables, like=[((1, BLOCK), float32)])


@pytest.mark.parametrize("ends", [[0, 4], [3, 2], [2, 9], [8], [-1, 3]])
def test_sentences_that_do_not_fit_their_rows_are_refused(random, ends):
    (sums, steps, affine), _ = product(random, 3 * BLOCK, 8)
    terms = np.stack(np.split(affine, 3, 1)), np.array(ends, int32), distance_bias(random, 2, 7)[0]
    with pytest.raises(RuntimeError, match="out of range"):
        fused("attend_within", sums, steps, *terms, like=[((8, BLOCK), float32)])


def test_a_row_too_wide_for_the_stack_is_refused(random):
    (sums, steps, affine), _ = product(random, 1 << 22, 1)
    with pytest.raises(RuntimeError, match="out of range"):
        fused("activate", sums, steps, affine[None], 0, True, math.inf, like=as_codes(1, 1 << 22))


def test_the_machine_code_needs_neither_numba_nor_python(target):
    code = shelf.fetch("kernels", target, ["kernels"]).arrays["code"].tobytes()
    sections = {each.name(): each.data() for each in binding.ObjectFileRef.from_data(code).sections()}
    names = sections[b".strtab"].split(b"\0")
    assert b"embed" in names
    assert not [name for name in names if name.startswith((b"NRT_", b"numba_", b"Py", b"_Py"))]
