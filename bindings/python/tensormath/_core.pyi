from typing import Any

VERSION: str
ACCUMULATE_WIDE: int
ACCUMULATE_FAST: int
ACCUMULATE_REPRODUCIBLE: int
NORM_L1: int
NORM_L2: int
NORM_MAX: int
NORM_SQUARED: int
NORM_RMS: int
SCAN_SUM: int
SCAN_PRODUCT: int
SCAN_MIN: int
SCAN_MAX: int
SCAN_LOGSUMEXP: int

def summarize(
    statistics: tuple[str, ...],
    x: object,
    axis: object,
    keepdims: bool,
    dtype: object,
    out: object,
    where: object,
    weights: object,
    missing: float | None,
    skip_nan: bool,
    offsets: object,
    order: object,
    correction: float = 0,
    /,
) -> Any: ...
def merge(counts: object, totals: object, dtype: object, /) -> Any: ...
def reduce(
    name: str,
    x: object,
    z: object,
    axis: object,
    keepdims: bool,
    dtype: object,
    out: object,
    norm: int = 0,
    correction: float = 0,
    /,
) -> Any: ...
def scan(
    op: int,
    x: object,
    axis: int,
    exclusive: bool,
    reverse: bool,
    include_initial: bool,
    skip_nan: bool,
    dtype: object,
    out: object,
    /,
) -> Any: ...
def recurrence(a: object, b: object, axis: int, start: object, reverse: bool, out: object, /) -> Any: ...
def group(labels: object, count: int, /) -> Any: ...
def take(x: object, indices: object, axis: int, out: object, /) -> Any: ...
def put(y: object, indices: object, x: object, axis: int, /) -> Any: ...
def transpose(x: object, axes: object, out: object, /) -> Any: ...
def convert(
    x: object,
    dtype: object,
    axes: object,
    center: object,
    spread: object,
    scale: float | None,
    offset: float | None,
    missing: float | None,
    replacement: float | None,
    out: object,
    /,
) -> Any: ...
def broadcast_to(x: object, shape: object, out: object, /) -> Any: ...
def synchronize() -> None: ...
