"""`operation`: a PyTorch function or module as an operation of your own."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from nnbench._collection import find_caller
from nnbench._names import name_of


@dataclass(eq=False, repr=False)
class Operation:
    """The first argument of `kernel`, and a value for `op` in `run`. Calling it calls the function."""

    #: False in a worker, which is given the graph, and imports the user's file only for its functions.
    exports: ClassVar[bool] = True

    name: str
    origin: str
    #: A TensorFunction, which may still be pickled.
    function: Any
    #: That of the example inputs.
    dtype: str
    #: The ONNX file.
    graph: bytes = b""
    signature: str = ""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function.function(*arguments, **keywords)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a file for `--op`, which needs neither Python nor PyTorch."""
        Path(path).write_bytes(self.graph)

    def __repr__(self) -> str:
        return f"<operation {self.name}{self.signature}>"


def operation(
    function: Callable[..., Any],
    example_inputs: object,
    *,
    name: str | None = None,
    outputs: str | Sequence[str] | None = None,
    axes: Mapping[str, Sequence[str | None]] | None = None,
    domains: Mapping[str, str] | None = None,
) -> Operation:
    """Exports a PyTorch function or module. Its graph is the reference, and gives the error bounds.

    `example_inputs` is a tensor, a tuple of arguments or a dict of keyword arguments. Only the tensors'
    shapes and dtypes are read; other arguments become constants. A module's weights become inputs. Each axis
    that can vary becomes a key, whose default is its size in the examples.

    `outputs` names the results. `axes` names the axes of inputs, as in {"x": ["tokens", None]}, where None
    fixes the size. `domains` limits the values of inputs, as in {"x": "positive"}.
    """
    name = name_of(function, name)
    from nnbench._export.function import TensorFunction

    flat = TensorFunction(function, example_inputs, [outputs] if isinstance(outputs, str) else outputs)
    caller = find_caller()
    made = Operation(name, caller.origin, flat, flat.dtype_name())
    if Operation.exports:
        from nnbench._export.operation import export_operation, signature_of

        model = export_operation(flat, name, axes, domains)
        made.graph, made.signature = model.SerializeToString(), signature_of(model)
    caller.collected.append(made)
    return made
