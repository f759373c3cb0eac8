"""A benchmark case: its line in a case file, its tensors and the bytes that it moves."""

import csv
import itertools
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .operation import (
    COPIES,
    FIRST_RELEASED,
    INDICES,
    MOVES,
    NORMS,
    POSITIONS,
    SCANS,
    SUMMARIES,
    TRUTHS,
    Modifiers,
    parse_operation,
)

Call = Callable[[int], Any]  # runs on input set i and returns its outputs
DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "bool": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "c64": torch.complex64,
    "c128": torch.complex128,
}
ALIGNMENT = 256  # of each input in its buffer, in bytes


class Unsupported(Exception):
    """The peer has no way to run this case."""


@dataclass
class Case:
    name: str
    group: str
    op: str
    modifiers: Modifiers
    dtype: torch.dtype
    shape: tuple[int, ...]
    axes: tuple[int, ...]  # the permutation, for a transpose; the repeated axes, for a broadcast
    strides: tuple[int, ...]
    offset: int
    dense: bool
    out_shape: tuple[int, ...]

    @staticmethod
    def parse(row: dict[str, str]) -> "Case":
        if row.get("out_strides") or row.get("out_offset"):
            raise ValueError("the peers write dense outputs only; tm-bench runs this case")
        shape, axes, strides = (tuple(map(int, row.get(k, "").split())) for k in ("shape", "axes", "strides"))
        op, modifiers = parse_operation(row["op"], len(shape))
        axes = tuple(range(len(shape))[a] for a in axes)
        if modifiers.to and modifiers.to not in DTYPES:
            raise ValueError(f"op converts to {modifiers.to!r}")
        if op in ("transpose", "convert"):
            out_shape = tuple(shape[a] for a in axes)
        elif op == "broadcast":
            out_shape, shape = shape, tuple(1 if a in axes else n for a, n in enumerate(shape))
        elif op in SCANS or modifiers.is_indexed:
            if len(axes) != 1:
                raise ValueError(f"{op} takes one axis")
            out_shape = shape
            if modifiers.mean_length:
                entries, mean = modifiers.order_entries or shape[axes[0]], modifiers.mean_length
                out_shape = (*shape[: axes[0]], max((entries + mean // 2) // mean, 1), *shape[axes[0] + 1 :])
        else:
            out_shape = tuple(n for a, n in enumerate(shape) if a not in axes)
        packed = tuple(math.prod(shape[i + 1 :]) for i in range(len(shape)))
        return Case(
            row.get("name") or row["op"].lower(),
            row.get("group") or "custom",
            op,
            modifiers,
            DTYPES[row["dtype"].lower()],
            shape,
            axes,
            strides or packed,
            int(row.get("offset") or 0),
            not strides,
            out_shape,
        )

    @property
    def is_first_released(self) -> bool:
        """Whether every version of the library has the call."""
        return self.op in FIRST_RELEASED and not self.modifiers.selects and not self.modifiers.is_indexed

    @property
    def entries(self) -> int:
        """What a case's offsets count, and the length of its other indices."""
        return self.modifiers.order_entries or self.shape[self.axes[0]]

    @property
    def limits(self) -> tuple[float, float]:
        if self.dtype.is_floating_point:
            return -math.inf, math.inf
        return (
            (False, True)
            if self.dtype == torch.bool
            else (torch.iinfo(self.dtype).min, torch.iinfo(self.dtype).max)
        )

    @property
    def out_dtype(self) -> torch.dtype:
        if self.op == "convert":
            return DTYPES.get(self.modifiers.to, self.dtype)
        if self.op in POSITIONS:
            return torch.int64
        if self.op in TRUTHS:
            return torch.bool
        if self.dtype.is_complex:
            return self.dtype.to_real() if self.op in NORMS else self.dtype
        if self.dtype.is_floating_point or self.op in (*COPIES, *MOVES, "min", "max", "cummin", "cummax"):
            return self.dtype
        is_exact = (
            self.op in ("sum", "product", "cumsum", "cumprod") and "weights" not in self.modifiers.others
        )
        return torch.int64 if is_exact else torch.float32

    @property
    def out_dtypes(self) -> list[torch.dtype]:
        if self.op in SUMMARIES:  # in the order of tm_summary's fields
            return [torch.int64, self.out_dtype, self.dtype, self.dtype, *[self.out_dtype] * 3]
        return [self.out_dtype] * (2 if self.op == "moments" else 1)

    @property
    def in_bytes(self) -> int:
        """What memory must deliver: repeated elements once, and gaps shorter than a 64-byte line too."""
        run, runs = self.dtype.itemsize, 1
        for step, n in sorted(
            (abs(s) * self.dtype.itemsize, n) for s, n in zip(self.strides, self.shape, strict=True)
        ):
            if runs == 1 and step < run + 64:
                run += (n - 1) * step
            else:
                runs *= n
        others = sum(math.prod(shape) * dtype.itemsize for shape, dtype in self.other_forms)
        if self.modifiers.order_entries:
            return int(run * runs // self.shape[self.axes[0]] * self.entries + others)
        return int(min(run * runs, self.span * self.dtype.itemsize) + others)

    @property
    def span(self) -> int:
        return (
            self.offset + 1 + sum((n - 1) * s for n, s in zip(self.shape, self.strides, strict=True) if s > 0)
        )

    @property
    def out_bytes(self) -> int:
        return math.prod(self.out_shape) * sum(int(dtype.itemsize) for dtype in self.out_dtypes)

    @property
    def other_forms(self) -> list[tuple[tuple[int, ...], torch.dtype]]:
        """The shape and type of each input beside x."""
        weight = torch.float64 if self.dtype == torch.float64 else torch.float32
        dtypes = {"z": self.dtype, "where": torch.bool, "weights": weight, "center": weight, "spread": weight}
        shape = self.out_shape if self.op == "convert" else self.shape
        return [
            ((self.out_shape[self.axes[0]] + 1 if name == "offsets" else self.entries,), torch.int64)
            if name in INDICES
            else (tuple(1 if a in repeated else n for a, n in enumerate(shape)), dtypes[name])
            for name, repeated in self.modifiers.others.items()
        ]

    @property
    def ends(self) -> list[int]:
        """A buffer holds x, then the other inputs, dense. This is the byte at which each one's room ends."""
        sizes = [self.span * self.dtype.itemsize, *(math.prod(s) * t.itemsize for s, t in self.other_forms)]
        return list(itertools.accumulate(-(-size // ALIGNMENT) * ALIGNMENT for size in sizes))

    @property
    def buffer_size(self) -> int:
        return int(self.ends[-1] // self.dtype.itemsize)

    def others(self, buffer: torch.Tensor) -> list[torch.Tensor]:
        return [
            buffer.view(torch.uint8)[start:].view(dtype)[: math.prod(shape)].view(shape)
            for start, (shape, dtype) in zip(self.ends, self.other_forms, strict=False)
        ]

    def inputs(self, buffer: torch.Tensor) -> list[torch.Tensor]:
        return [self.view(buffer), *self.others(buffer)]

    def view(self, buffer: torch.Tensor) -> torch.Tensor:
        if min(self.strides) < 0:
            raise Unsupported
        return buffer.as_strided(self.shape, self.strides, self.offset)

    def make_outputs(self, sets: int) -> list[list[torch.Tensor]]:
        return [
            [torch.full(self.out_shape, 77, dtype=dtype, device="cuda") for dtype in self.out_dtypes]
            for _ in range(sets)
        ]


def find_header(lines: list[str]) -> tuple[int, str] | None:
    """The first line that starts a row with an op column, and its separator."""
    named = re.match(r'"?sep=(.)', "".join(lines[:1]), re.IGNORECASE)
    for first in range(len(lines)):
        for separator in (named[1] if named else "") + ",;\t":
            row = next(csv.reader(lines[first:], delimiter=separator, skipinitialspace=True))
            if "op" in (cell.strip().lower() for cell in row):
                return first, separator
    return None


def read_cases(path: str) -> list[Case]:
    with open(path, newline="", encoding="utf-8-sig", errors="replace") as file:
        lines = list(file)
    first, separator = find_header(lines) or sys.exit(
        f"{path}: no row is a UTF-8 header with a column named op"
    )
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader)
    header, cases = [name.lower() for name in next(rows)], []
    named = max(i for i, name in enumerate(header) if name) + 1
    for row in rows:
        try:
            if any(row[len(header) :]) or re.fullmatch(r"[-\d ]+", "".join(row[named : named + 1])):
                raise ValueError(
                    "there are more cells than the header names; a list has spaces between its numbers"
                )
            fields = dict(zip(header, row, strict=False))
            if any(fields.get(name) for name in ("name", "group", "op", "dtype", "shape", "axes")):
                cases.append(Case.parse(fields))
        except (ValueError, KeyError, IndexError) as error:
            sys.exit(f"{path}: line {first + reader.line_num}: {error!r}")
    return cases
