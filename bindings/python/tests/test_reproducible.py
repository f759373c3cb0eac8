"""The reproducible accumulation and totals."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import definitions
import kits
import tensormath as tm
from views import COMPLEX, FLOATS, REALS

reproducible = tm.accumulation("reproducible")  # as a decorator


def hard_values(random, count, dtype):
    """Near one another, or over the whole range. Few bits make ties, and negated copies make cancellation."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        parts = hard_values(random, 2 * count, np.finfo(dtype).dtype)
        return parts.view(dtype)
    if dtype.kind != "f":
        values = random.integers(0, 256, (count, dtype.itemsize), np.uint8)
        values[:, random.integers(1, 9) :] = random.integers(0, 256)
        return values[:, 0] > 127 if dtype.kind == "b" else values.view(dtype)[:, 0]
    facts = np.finfo(dtype)
    least, most = facts.minexp - facts.nmant, facts.maxexp - 1
    top = random.choice([most, least + 60, 19, 20, random.integers(least, most)]).clip(least, most)
    exponents = (top - random.integers(0, random.choice([1, 3, 60, 170, 2100]), count)).clip(least)
    bits = random.choice([0, 2, facts.nmant])
    significands = 1 + random.integers(0, random.choice([min(3, 2**bits), 2**bits]), count) / 2**bits
    values = np.ldexp(significands, exponents) * random.choice([1, random.choice([1, -1])], count)
    if random.integers(3) == 0:
        values[: count // 3] = -values[count - count // 3 :]
    return random.permutation(values.astype(dtype))


@st.composite
def vectors(draw, dtypes, count=None):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    return hard_values(
        random, draw(st.integers(0, 24)) if count is None else count, draw(st.sampled_from(dtypes))
    )


def assert_bits(got, want, name=""):
    want = definitions.stored(want, got.dtype)
    assert got.tobytes() == want.tobytes(), f"{name} is {float(got).hex()}, not {float(want).hex()}"


@given(st.data(), st.sampled_from(FLOATS), st.sampled_from([0, 1, 0.3]))
@reproducible
def test_summaries_follow_their_definitions(data, dtype, correction):
    for kinds in (FLOATS, REALS):
        x = data.draw(vectors(kinds))
        for weights in (None, abs(data.draw(vectors(FLOATS, len(x))))):
            got = tm.summarize(x, weights=weights, correction=correction, dtype=dtype)._asdict()
            wanted, words = definitions.summary(x, weights, correction)
            for name, want in wanted.items():
                if got[name] is not None:
                    assert_bits(got[name], want, name)
            assert tm.total(x, weights=weights)[1].tolist() == words


@given(st.data(), st.sampled_from(FLOATS))
@reproducible
def test_dot_products_and_norms_follow_their_definitions(data, dtype):
    x = data.draw(vectors(FLOATS + COMPLEX))
    z = data.draw(vectors([x.dtype], len(x)))
    got = tm.dot(x, z, dtype=dtype if x.dtype.kind == "f" else None)
    for part, want in zip((got.real, got.imag), definitions.dot(x, z), strict=True):
        assert_bits(part, want, "dot")
    for norm in (1, 2, math.inf, "squared", "rms"):
        assert_bits(tm.distance(x, z, ord=norm, dtype=dtype), definitions.distance(x, z, norm), norm)
        assert_bits(tm.norm(x, ord=norm, dtype=dtype), definitions.distance(x, np.zeros_like(x), norm), norm)


@given(vectors(COMPLEX))
@reproducible
def test_each_part_of_a_complex_sum_is_a_real_one(x):
    for function in (tm.sum, tm.mean):
        assert function(x).tobytes() == function(x.real).tobytes() + function(x.imag).tobytes()


@pytest.mark.parametrize("dtype", FLOATS)
@reproducible
def test_ordinary_sums_equal_fsum(dtype):
    random = np.random.default_rng(1)
    rows = (random.standard_normal((40, 2000)) * 10 ** random.uniform(-2, 2, (40, 2000))).astype(dtype)
    assert tm.sum(rows, 1, dtype="float64").tolist() == [math.fsum(row) for row in rows.tolist()]


@given(vectors(FLOATS), st.data())
@reproducible
def test_variances_keep_the_digits_of_a_double(x, data):
    spread = data.draw(st.sampled_from([66, 1000]))
    weights = np.random.default_rng(data.draw(st.integers(0, 99))).uniform(1, 2, len(x) + 1) ** spread
    x = np.append(x, 1).astype(x.dtype) if len(x) == 0 else x
    for w in (None, weights[: len(x)]):
        values = definitions.fractions(x)
        masses = [1] * len(x) if w is None else definitions.fractions(w)
        mean = sum(a * b for a, b in zip(masses, values, strict=True)) / sum(masses)
        want = sum(a * (b - mean) ** 2 for a, b in zip(masses, values, strict=True)) / sum(masses)
        got = Fraction(tm.std(x, weights=w, dtype="float64").item()) ** 2
        slack = 2.0**-33 if definitions.depth_of(x, w) == 2 else 2.0**-48
        assert abs(got - want) <= want * Fraction(slack) or want < Fraction(2) ** -2040
        assert tm.var(np.full_like(x, x[0]), weights=w) == 0


@reproducible
def test_a_variance_that_only_a_light_element_makes():
    x, weights = np.array([0.1, 0.1, 5]), np.array([1, 1e-30, 1e-100])
    assert tm.var(x, weights=weights) == pytest.approx(4.9**2 * 1e-100, rel=1e-15, abs=0)


@given(vectors(["float64"]))
def test_doubles_alone_can_make_a_total(x):
    """The method that docs/totals.md gives for hardware, where nothing leaves the range."""
    x = x[abs(x) < 2.0**900]
    top = definitions.top_of(definitions.fractions(x))
    if top < -22:
        return
    sums, rest = [], x
    for number in range(top, top - 4, -1):
        constant = np.ldexp(1.5, 40 * number - 20 + 52)
        rounded = rest + constant
        sums.append(int((rounded.view(np.int64) - constant.view(np.int64)).sum()))
        rest = rest - (rounded - constant)
    assert tm.total(x)[1].tolist() == definitions.record(4, top, 4, sums)


@given(vectors(REALS), st.lists(st.integers(0, 24), max_size=4))
@reproducible
def test_parts_merge_to_the_bits_of_one_call(x, cuts):
    counts, totals = zip(*map(tm.total, np.split(x, sorted(cuts))), strict=True)
    whole = tm.merge(np.stack(counts), np.stack(totals))
    assert whole.count == len(x) and whole.total.tolist() == tm.total(x)[1].tolist()
    assert whole.sum.tobytes() == tm.sum(x, dtype="float64").tobytes()
    assert whole.mean.tobytes() == tm.mean(x, dtype="float64").tobytes()
    if x.dtype.kind != "f":
        assert tm.merge(np.stack(counts), np.stack(totals), dtype="int64").sum == tm.sum(x, dtype="int64")


@reproducible
def test_each_framework_gives_the_bits_of_fsum_and_of_the_host(kit):
    random = np.random.default_rng(2)
    rows = random.standard_normal((40, 2000)) * 10 ** random.uniform(-2, 2, (40, 2000))
    assert kit.get(tm.sum(kit.put(rows.T), 0)).tolist() == [math.fsum(row) for row in rows.tolist()]
    assert kit.get(tm.var(kit.put(rows), 1)).tobytes() == tm.var(rows, 1).tobytes()


def test_totals_come_in_each_framework(kit):
    x = np.arange(24.0).reshape(2, 3, 4)
    whole = tm.merge(*tm.total(kit.put(x), 2, where=kit.put(x != 5)), dtype="float32")
    np.testing.assert_array_equal(kit.get(whole.sum), np.float32([60, 87, 124]), strict=True)
    assert kit.get(whole.count).tolist() == [8, 7, 8] and kit.get(whole.total).shape == (3, 10)


def test_the_count_does_not_divide_a_weighted_total():
    whole = tm.merge(*tm.total(np.array([[1.0, 3]]), 1, weights=np.array([10.0, 10])))
    assert whole.sum == 40 and np.isnan(whole.mean)


def test_jax_may_not_cut_a_total_short():
    jax = kits.require("jax")
    with jax.enable_x64(False), pytest.raises(TypeError, match="jax_enable_x64"):
        tm.total(jax.device_put(np.ones(3, np.float32), jax.devices("cpu")[0]))


def test_refusals():
    counts, totals = tm.total(np.ones((2, 3)), 1)
    totals[1, 4] ^= 1
    with pytest.raises(ValueError, match="part 1 in group 0 is damaged"):
        tm.merge(counts, totals)
    tm.synchronize()
    with pytest.raises(ValueError, match="innermost axis"):
        tm.merge(counts, totals[:, :9])
    with pytest.raises(TypeError, match="must be I64"):
        tm.merge(counts, totals.astype(float))
    with pytest.raises(ValueError, match="further axis"):
        tm.total(np.ones((1,) * 8), keepdims=True)
    with tm.accumulation("reproducible"), pytest.raises(TypeError, match="order of the work"):
        tm.cumsum(np.ones(3))
    assert tm.cumsum(np.ones(3)).tolist() == [1, 2, 3]
