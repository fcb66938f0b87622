"""The files that take a caller's kernels and operations to the command."""

import dataclasses
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nnbench._collection import COLLECTED
from nnbench._kernel import Kernel
from nnbench._operation import Operation
from nnbench._pickling import Pickled


def write_declared(declared: Sequence[Kernel[..., Any] | Operation], path: Path) -> None:
    """A file for `--kernel` or `--op`."""
    pickled = [
        dataclasses.replace(each, function=Pickled(each.function, each.name))
        if isinstance(each, Operation)
        else Kernel(Pickled(each.function, each.declaration.name), each.declaration)
        for each in declared
    ]
    search_path = [str(Path(each).absolute()) for each in sys.path]
    path.with_suffix(".pickle").write_bytes(pickle.dumps((search_path, pickled)))
    path.write_text(
        f"from nnbench._files import read_declared\n\n{COLLECTED}.extend(read_declared(__file__))\n"
    )


def read_declared(file: str) -> list[Kernel[..., Any] | Operation]:
    search_path, declared = pickle.loads(Path(file).with_suffix(".pickle").read_bytes())
    sys.path[:0] = search_path
    return list(declared)
