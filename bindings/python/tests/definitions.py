"""docs/reproducibility.md and docs/totals.md, word for word, in Python's exact fractions."""

import math
from fractions import Fraction

import numpy as np

TWO = Fraction(2)


def exponent_of(value):
    """The greatest e with 2^e <= |value|."""
    guess = value.numerator.bit_length() - value.denominator.bit_length()
    return guess - (TWO**guess > abs(value))


def to_multiple(value, unit):
    return round(value / unit) * unit  # ties go to even


def r53(value):
    return to_multiple(value, TWO ** (exponent_of(value) - 52)) if value else value


def root53(value):
    if not value:
        return value
    unit = TWO ** (exponent_of(value) // 2 - 80)
    below = math.isqrt(math.floor(value / unit**2)) * unit
    return r53(below if below**2 == value else below + unit / 2)


def to_type(value, dtype):
    """As a fraction, or an infinite float."""
    if dtype.kind != "f":
        return Fraction(round(value))
    facts = np.finfo(dtype)
    rounded = value and to_multiple(value, TWO ** (max(exponent_of(value), facts.minexp) - facts.nmant))
    return rounded if abs(rounded) < TWO**facts.maxexp else math.inf if value > 0 else -math.inf


def stored(value, dtype):
    """A value that rounds to zero keeps its sign."""
    magnitude = np.array(math.nan if value is None else abs(float(to_type(value, np.dtype(dtype)))), dtype)
    return -magnitude if value is not None and value < 0 else magnitude


def depth_of(x, weights=None):
    depths = [{8: 4, 4: 3}.get(array.real.itemsize, 2) for array in (x, x if weights is None else weights)]
    return max(depths) if weights is None else max(3, *depths)


def unit_of(number):
    return TWO ** (40 * number - 20)


def top_of(terms):
    return (exponent_of(max(map(abs, terms))) + 21) // 40 if any(terms) else -128


def sum_of(terms, depth):
    q = unit_of(top_of(terms) - depth + 1)
    return sum((to_multiple(term, q) for term in terms), Fraction(0))


def signed(word):
    return (word + 2**63) % 2**64 - 2**63


def record(depth, top, flags, sums):
    words = [0x746D746F << 32 | flags << 24 | top % 256 << 16 | depth << 8 | 1]
    for digits in [*sums, 0, 0, 0, 0][:4]:
        words += [digits % 2**64, (digits >> 64) % 2**64]
    check = 0
    for word in words:
        check = (check ^ word) * 0x9E3779B97F4A7C15 % 2**64
        check ^= check >> 32
    return [signed(word) for word in [*words, check]]


def total_of(terms, depth, flags):
    if not terms:
        return record(0, -128, 0, [])
    top = top_of(terms)

    def digit(term, number):
        return int(
            (to_multiple(term, unit_of(number)) - to_multiple(term, unit_of(number + 1))) / unit_of(number)
        )

    sums = [sum(digit(term, top - k) for term in terms) for k in range(depth)]
    return record(depth, top, flags, sums)


def fractions(array):
    return [Fraction(value) for value in array.tolist()]


def halves(value):
    return [r53(value), value - r53(value)]


def products(factors, values):
    """The terms of each product, and the value that each was made with."""
    pairs = zip(factors, values, strict=True)
    made = [(term, b) for a, b in pairs for half in halves(b) for term in halves(a * half)]
    return [term for term, _ in made], [b for _, b in made]


def summary(x, weights=None, correction=0):
    """Of a real vector. None stands for NaN."""
    depth = depth_of(x, weights)
    w = [Fraction(1)] * len(x) if weights is None else fractions(weights)
    values = [value for value, weight in zip(fractions(x), w, strict=True) if weight]
    w = [weight for weight in w if weight]
    terms, _ = products(w, values)
    total, mass = sum_of(terms, depth), sum_of(w, depth)
    words = total_of(terms, depth, 12 if weights is not None else 4 * (x.dtype.kind == "f"))
    freedom = r53(r53(mass) - Fraction(correction))
    variance = None
    if mass and freedom > 0:
        d = values if weights is None else [r53(value - to_type(total / mass, x.dtype)) for value in values]
        first, second = sum_of(products(w, d)[0], depth), sum_of(products(*products(w, d))[0], depth)
        variance = r53(max(Fraction(0), r53(mass * second - first**2)) / r53(r53(mass) * freedom))
    deviation = None if variance is None else root53(variance)
    mean = total / mass if mass else None
    return {
        "sum": total,
        "mean": mean,
        "variance": variance,
        "deviation": deviation,
        "weight_sum": mass,
    }, words


def dot(x, z):
    """The real part and the imaginary one."""
    a, b, c, d = map(fractions, (x.real, x.imag, z.real, z.imag))
    pairs = [zip(a + b, c + d, strict=True), zip(a + b, d + [-value for value in c], strict=True)]
    return [sum_of([t for p, q in part for t in halves(p * q)], depth_of(x)) for part in pairs]


def distance(x, z, norm):
    real, imaginary = (
        [r53(p - q) for p, q in zip(fractions(a), fractions(b), strict=True)]
        for a, b in ((x.real, z.real), (x.imag, z.imag))
    )
    magnitudes = [
        root53(r53(r53(a * a) + r53(b * b))) if x.dtype.kind == "c" else abs(a)
        for a, b in zip(real, imaginary, strict=True)
    ]
    if norm in (1, math.inf):
        return sum_of(magnitudes, depth_of(x)) if norm == 1 else max(magnitudes, default=Fraction(0))
    squares = sum_of([r53(value * value) for value in real + imaginary], depth_of(x))
    if norm == "rms":
        return root53(r53(r53(squares) / len(x))) if len(x) else None
    return squares if norm == "squared" else root53(r53(squares))
