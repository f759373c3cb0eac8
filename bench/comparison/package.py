"""A case in tensormath, through its Python package."""

import importlib
import sys
from pathlib import Path
from typing import Any

import torch

from .cases import Call, Case
from .operation import MISSING, NORMS, OFFSET, SCALE, SCANS, SUMMARIES

FUNCTIONS = {"product": "prod", "gather": "take", "scatter": "put"}


def import_package(library: str) -> Any:
    """The package of the library's own build, or else an installed one."""
    folder = str(Path(library).resolve().parents[1] / "bindings" / "python")
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        return importlib.import_module("tensormath._core") and importlib.import_module("tensormath")
    except ImportError as error:
        raise RuntimeError("this case needs the Python package: build with -Dpython=python3") from error


def package_peer(tm: Any, case: Case, buffers: list[torch.Tensor]) -> Call:
    function = getattr(tm, "summarize" if case.op in SUMMARIES else FUNCTIONS.get(case.op, case.op))
    modifiers, outputs = case.modifiers, case.make_outputs(len(buffers))
    options: dict[str, Any] = {
        "axis": case.axes[0] if case.op in SCANS or modifiers.is_indexed else case.axes
    }
    if case.op in NORMS:
        options["ord"] = modifiers.ord
    if case.op == "convert":
        options = {"axes": case.axes, "missing": MISSING if modifiers.missing else None}
        options |= {"scale": SCALE, "offset": OFFSET} if modifiers.scaled else {}
    elif modifiers.selects:
        options |= {"skip_nan": modifiers.skip_nan, "missing": MISSING if modifiers.missing else None}
    weight_sum = [None] if case.op in SUMMARIES and "weights" in modifiers.others else []
    names = ["b", "a"] if case.op == "recurrence" else ["x", *modifiers.others]
    arguments = [
        dict(zip(names, case.inputs(buffer), strict=True))
        | {"y" if case.op == "scatter" else "out": ys[0] if len(ys) == 1 else (*ys, *weight_sum)}
        for buffer, ys in zip(buffers, outputs, strict=True)
    ]

    def run(i: int) -> list[torch.Tensor]:
        function(**arguments[i], **options)
        return outputs[i]

    return run
