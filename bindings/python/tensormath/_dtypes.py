"""Element types by name, and by the extension's number for them: DLPack's code times 256, plus the bits."""

import sys

NUMBERS = {
    f"{kind}{bits}": code << 8 | bits
    for kind, code, sizes in [
        ("int", 0, (8, 16, 32, 64)),
        ("uint", 1, (8, 16, 32, 64)),
        ("float", 2, (16, 32, 64)),
        ("bfloat", 4, (16,)),
        ("complex", 5, (64, 128)),
    ]
    for bits in sizes
} | {"bool": 6 << 8 | 8}
NAMES = {number: name for name, number in NUMBERS.items()}

_known: dict[object, int] = {
    bool: NUMBERS["bool"],
    int: NUMBERS["int64"],
    float: NUMBERS["float64"],
    complex: NUMBERS["complex128"],
}


def _name_of(dtype: object) -> str:
    name = str(dtype).removeprefix("torch.")
    if name in NUMBERS or "numpy" not in sys.modules:
        return name
    try:
        return str(sys.modules["numpy"].dtype(dtype))
    except (TypeError, ValueError):
        return name


def number_of(dtype: object) -> int:
    """Reads a `dtype` argument: any framework's type, a Python type or a name."""
    try:
        return _known[dtype]
    except (KeyError, TypeError):
        name = _name_of(dtype)
    if name not in NUMBERS:
        raise TypeError(f"dtype is {dtype!r}, but must be one of {', '.join(NUMBERS)}")
    _known[dtype] = NUMBERS[name]
    return NUMBERS[name]
