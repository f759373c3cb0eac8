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
MOVES = ("gather", "scatter")
INDICES = ("offsets", "order", "indices")
LENGTHS = ("exponential", "even", "skewed", "giant")
TRUTHS = ("any", "all")
FIRST_RELEASED = ("min", "max", *STATISTICS, *POSITIONS, *COPIES)
NAMES = (*FIRST_RELEASED, "product", "logsumexp", *TRUTHS, *NORMS, *PAIRS, *SCANS, *MOVES, "convert")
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
    mean_length: int = 0  # of segments
    lengths: str = LENGTHS[0]
    order_entries: int = 0  # 0 for one for each slice
    # The inputs beside x, and the axes along which each has size 1.
    others: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def is_indexed(self) -> bool:
        return any(name in INDICES for name in self.others)

    @property
    def selects(self) -> bool:
        return self.skip_nan or self.missing or "where" in self.others or "weights" in self.others


def parse_operation(text: str, rank: int) -> tuple[str, Modifiers]:
    name, *words = text.lower().split("+")
    if name not in NAMES:
        raise ValueError(f"op is {name!r}, but the peers run only {', '.join(NAMES)}")
    modifiers = Modifiers(others={"z": ()} if name in PAIRS else {"indices": ()} if name in MOVES else {})
    for word in words:
        key, *values = word.split(":")
        if name in TAKERS.get(key, ()):
            modifiers.others[key] = tuple(range(rank)[int(axis)] for axis in values)
        elif name in FLAG_TAKERS.get(word, ()):
            setattr(modifiers, word, True)
        elif key == "to" and name == "convert":
            modifiers.to = ":".join(values)
        elif key == "segments" and name in ("sum", "mean", "moments") and len(values) in (1, 2):
            modifiers.mean_length, modifiers.lengths = int(values[0]), (*values, LENGTHS[0])[1]
            modifiers.others["offsets"] = ()
        elif key == "order" and modifiers.mean_length and len(values) < 2:
            modifiers.order_entries, modifiers.others["order"] = int(values[0]) if values else 0, ()
        elif key == "ord" and name in NORMS and ":".join(values) in ORDERS:
            modifiers.ord = ORDERS[values[0]]
        else:
            raise ValueError(f"op has the modifier {word!r}, which the peers do not take for {name}")
    if "offsets" in modifiers.others and (
        modifiers.selects or modifiers.mean_length < 1 or modifiers.lengths not in LENGTHS
    ):
        raise ValueError(
            "the peers take segments of a positive mean length and a known kind, and no selection"
        )
    if name == "nansummary" and modifiers.selects:
        modifiers.skip_nan = True
    return name, modifiers
