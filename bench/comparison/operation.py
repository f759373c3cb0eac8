"""What a case's op cell says: a name, then any modifiers, as in "moments+skip_nan+weights:0:2"."""

import math
from dataclasses import dataclass, field

COPIES = ("transpose", "broadcast")
POSITIONS = ("argmin", "argmax")
SUMMARIES = ("summary", "nansummary")
STATISTICS = ("sum", "mean", "moments", *SUMMARIES)  # these can be taken of some of the elements
NORMS = ("norm", "distance")
PAIRS = ("dot", "distance", "covariance", "recurrence")  # a recurrence's z holds its factors
SCANS = ("cumsum", "cumprod", "cummin", "cummax", "logcumsumexp", "recurrence")
TRUTHS = ("any", "all")
FIRST_RELEASED = ("min", "max", *STATISTICS, *POSITIONS, *COPIES)
NAMES = (*FIRST_RELEASED, "product", "logsumexp", *TRUTHS, *NORMS, *PAIRS, *SCANS, "convert")
# The operations that take each further input, and each flag.
TAKERS = {
    "z": PAIRS,
    "where": STATISTICS,
    "weights": STATISTICS,
    "center": ("convert",),
    "spread": ("convert",),
}
FLAG_TAKERS = {"skip_nan": STATISTICS, "missing": (*STATISTICS, "convert"), "scaled": ("convert",)}
ORDERS: dict[str, float | str] = {"1": 1, "2": 2, "max": math.inf, "squared": "squared", "rms": "rms"}
SCALE, OFFSET = 0.375, 2.5  # of a conversion that is scaled
MISSING = 99  # every type but bool holds it


@dataclass
class Modifiers:
    skip_nan: bool = False
    missing: bool = False
    scaled: bool = False
    to: str = ""  # the type that a conversion makes
    ord: float | str = 2
    # The inputs beside x, and the axes along which each has size 1.
    others: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def selects(self) -> bool:
        return self.skip_nan or self.missing or "where" in self.others or "weights" in self.others


def parse_operation(text: str, rank: int) -> tuple[str, Modifiers]:
    name, *words = text.lower().split("+")
    if name not in NAMES:
        raise ValueError(f"op is {name!r}")
    modifiers = Modifiers(others={"z": ()} if name in PAIRS else {})
    for word in words:
        key, *values = word.split(":")
        if name in TAKERS.get(key, ()):
            modifiers.others[key] = tuple(range(rank)[int(axis)] for axis in values)
        elif name in FLAG_TAKERS.get(word, ()):
            setattr(modifiers, word, True)
        elif key == "to" and name == "convert":
            modifiers.to = ":".join(values)
        elif key == "ord" and name in NORMS and ":".join(values) in ORDERS:
            modifiers.ord = ORDERS[values[0]]
        else:
            raise ValueError(f"op has the modifier {word!r}, which {name} does not take")
    if name == "nansummary" and modifiers.selects:
        modifiers.skip_nan = True
    return name, modifiers
