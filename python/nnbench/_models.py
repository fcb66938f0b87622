"""`cases_of`: a model's layers as cases."""

import functools
import json
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from nnbench._command import output_of
from nnbench._names import name_of


class ModelCases(Sequence[dict[str, Any]]):
    """For `run(cases=...)`. Each item is a case as `nnbench list --json` describes one."""

    def __init__(self, name: str, graph: bytes, training: bool) -> None:
        self.name, self.graph, self.training = name, graph, training

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a file for `--cases`. It holds no weights, and `--training` must be given with it."""
        Path(path).write_bytes(self.graph)

    @functools.cached_property
    def listed(self) -> list[dict[str, Any]]:
        with tempfile.TemporaryDirectory(prefix="nnbench-") as folder:
            file = Path(folder, f"{self.name}.onnx")
            self.save(file)
            text = output_of(["list", "--json", "--cases", str(file), *["--training"] * self.training])
        return list(json.loads(text)["cases"])

    def __len__(self) -> int:
        return len(self.listed)

    def __getitem__(self, index: Any) -> Any:
        return self.listed[index]

    def __repr__(self) -> str:
        return "\n".join(f"{case['repeats']:4} × {case['id']}" for case in self)


def cases_of(
    model: Callable[..., Any], example_inputs: object, *, training: bool = False, name: str | None = None
) -> ModelCases:
    """The layers that a PyTorch model runs on these inputs, and with `training` their gradients too.

    Only shapes and dtypes are read, so the model and the inputs may be on the device `meta`.
    """
    name = name_of(model, name)
    from nnbench._export.function import TensorFunction
    from nnbench._export.model import export_model

    graph = export_model(TensorFunction(model, example_inputs), name)
    return ModelCases(name, graph.SerializeToString(), training)
