"""Reductions, statistics and transposes of PyTorch, CuPy, JAX and NumPy arrays, uncopied.

A result is the same kind of array as x, on the same device, ordered on that framework's current stream.
Host arrays run on the CPU reference, which is for checking and is slower than NumPy.

The functions share these arguments:

axis      An axis or a tuple of them; negative ones count from the end. None reduces all.
keepdims  Keep each reduced axis, with size 1.
dtype     The result's type, by default NumPy's. It does not change how precisely sums are kept.
out       An array to fill and return. It may drop or keep the reduced axes.
where     Booleans that broadcast to x. An element is absent where they are false.
weights   Floating weights that broadcast to x. An element of weight 0 is absent.
missing   Elements equal to this number are absent.
skip_nan  NaNs are absent.
offsets   S + 1 integers that cut one axis into S segments. The result keeps that axis, with size S.
order     With offsets, which then count its entries: entry k stands for slice order[k]. `group` makes both.

Each element of a scan is the reduction of its prefix along one axis, and `out` may be x. Scans also take:

exclusive        An element's prefix ends just before it.
reverse          Prefixes start at the far end.
include_initial  The result is one longer, and holds every prefix from the empty one to the whole.

An absent element counts for nothing, whatever it holds. Refusals raise ValueError or TypeError.
"""

from . import _core
from ._accumulation import accumulation
from ._copies import broadcast_to, convert, transpose
from ._indices import group, put, take
from ._reductions import all, any, correlation, covariance, distance, dot, logsumexp, norm, prod
from ._scans import cummax, cummin, cumprod, cumsum, logcumsumexp, recurrence
from ._statistics import Summary, argmax, argmin, max, mean, min, moments, std, sum, summarize, var
from ._totals import Merged, merge, total

__version__ = _core.VERSION
__all__ = [
    "Merged",
    "Summary",
    "accumulation",
    "all",
    "any",
    "argmax",
    "argmin",
    "broadcast_to",
    "convert",
    "correlation",
    "covariance",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "distance",
    "dot",
    "group",
    "logcumsumexp",
    "logsumexp",
    "max",
    "mean",
    "merge",
    "min",
    "moments",
    "norm",
    "prod",
    "put",
    "recurrence",
    "std",
    "sum",
    "summarize",
    "synchronize",
    "take",
    "total",
    "transpose",
    "var",
]


def synchronize() -> None:
    """Wait for all work on each GPU that the package has used, and raise if a call has failed.

    A bad index, offset or label raises IndexError here, for host arrays too.
    """
    _core.synchronize()
