"""Runs PyTorch's exporters."""

import contextlib
import importlib.util
import io
import logging
import sys
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from nnbench._errors import RequestError
from nnbench._export.function import TensorFunction
from nnbench._export.rewrites import ForExporter, ReplaceDType
from nnbench._tracebacks import cause_of, is_installed, users_frames

OPSET = 23
# The first that has CumProd. The exporter's other nodes mean the same in it.
CUMPROD_OPSET = 26
# A tensor's name, and the position of one of its axes.
Axis = tuple[str, int]


def require_exporter() -> None:
    if missing := [name for name in ("onnx", "onnxscript") if importlib.util.find_spec(name) is None]:
        raise RequestError(
            f"exporting from PyTorch needs {' and '.join(missing)}; "
            f"run {sys.executable} -m pip install onnx onnxscript"
        )


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """The exporters log and print whole graphs. What went wrong is in their exception too."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    """An exporter wraps the error in pages of advice. The first cause and the user's line say more."""
    try:
        yield
    except RequestError as error:
        raise RequestError(f"cannot export {name}: {error}") from None
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        standard_library = (str(Path(contextlib.__file__).parent), "<eval", "<string")
        frames = [
            each
            for each in users_frames(cause)
            if not is_installed(each.filename) and not each.filename.startswith(standard_library)
        ]
        place = f"\n{frames[-1].filename}:{frames[-1].lineno}: {frames[-1].line}" if frames else ""
        is_branch = isinstance(cause, GuardOnDataDependentSymNode)
        text = "what it does depends on a tensor's values; use torch.where" if is_branch else cause_of(cause)
        raise RequestError(f"cannot export {name}: {text}{place}") from error


class Traced(NamedTuple):
    program: Any
    outputs: list[str]
    #: Each input as the exporter saw it. An axis that can vary has a SymInt for its size.
    inputs: dict[str, Tensor]


def trace(function: TensorFunction, varying: Collection[Axis], is_reference: bool = True) -> Traced:
    """A reference is traced in f32, since a narrower dtype would round the function's constants."""
    outputs: list[str] = []

    def as_traced(tensor: Tensor) -> Tensor:
        return tensor.float() if tensor.is_floating_point() and is_reference else tensor

    def copy_of(constant: Tensor) -> Tensor:
        """A batch norm counts its calls in one."""
        return torch.zeros_like(constant, device=function.device) if constant.is_meta else constant.clone()

    class Flat(torch.nn.Module):
        def forward(self, tensors: list[Tensor]) -> tuple[Tensor, ...]:
            constants = {name: as_traced(copy_of(each)) for name, each in function.constants.items()}
            with contextlib.ExitStack() as modes:
                if is_reference:
                    modes.enter_context(ForExporter())
                    modes.enter_context(ReplaceDType(function.dtype, torch.float32))
                named = function(dict(zip(function.examples, tensors, strict=True)), constants)
            outputs[:] = named
            return tuple(map(as_traced, named.values()))

    with FakeTensorMode():
        examples = [
            as_traced(torch.empty(each.shape, dtype=each.dtype, device=function.device))
            for each in function.examples.values()
        ]
    shapes = [
        {axis: torch.export.Dim.AUTO for axis in range(each.ndim) if (name, axis) in varying}
        for name, each in function.examples.items()
    ]
    with quiet():
        program = torch.export.export(Flat().eval(), (examples,), dynamic_shapes=(shapes,), strict=False)
    values = {node.name: node.meta["val"] for node in program.graph.find_nodes(op="placeholder")}
    inputs = [values[name] for name in program.graph_signature.user_inputs]
    return Traced(program, outputs, dict(zip(function.examples, inputs, strict=True)))


def drop_zero_biases(graph: Any) -> None:
    """The exporter makes one up for a convolution that has none."""
    from onnxscript import ir

    for node in graph:
        if node.op_type not in ("Conv", "ConvTranspose") or len(node.inputs) < 3 or node.inputs[2] is None:
            continue
        bias, maker = node.inputs[2], node.inputs[2].producer()
        constant = ir.convenience.get_const_tensor(
            maker.inputs[0] if maker and maker.op_type == "Expand" else bias
        )
        if constant is not None and not constant.numpy().any():
            node.replace_input_with(2, None)


def cumprod_as_node(x: Any, dim: int, dtype: int = -1) -> Any:
    """The exporter has no translation for it, and refuses a node of a later opset. So a CumSum is renamed."""
    from onnxscript import opset23 as op

    result = op.CumSum(x if dtype == -1 else op.Cast(x, to=dtype), op.Constant(value_int=dim))
    result.producer().op_type = "CumProd"
    return result


def to_onnx(traced: Traced, translations: dict[Any, Any] | None = None) -> Any:
    """Gives an onnx.ModelProto, with nothing in it of the machine that made it."""
    from onnxscript import ir, optimizer

    with quiet():
        # The optimizer's rewrites take `x + 1e-8` for `x`, so only constants are folded.
        model = torch.onnx.export(
            traced.program,
            dynamo=True,
            opset_version=OPSET,
            optimize=False,
            verbose=False,
            custom_translation_table={
                torch.ops.aten.cumprod.default: cumprod_as_node,
                **(translations or {}),
            },
        ).model
        if any(node.op_type == "CumProd" for node in model.graph):
            model.opset_imports[""] = CUMPROD_OPSET
        optimizer.inline(model)
        optimizer.fold_constants(model, onnx_shape_inference=True)
        drop_zero_biases(model.graph)
        optimizer.remove_unused_nodes(model)
        passes = ir.passes.common
        for tidy in (passes.IdentityEliminationPass, passes.OutputFixPass, passes.RemoveUnusedOpsetsPass):
            tidy()(model)
        passes.ClearMetadataAndDocStringPass()(model)
    ends = [*model.graph.inputs, *model.graph.outputs]
    names = [*traced.inputs, *traced.outputs]
    for value in [*model.graph.initializers.values(), *(out for node in model.graph for out in node.outputs)]:
        if value.name in names:
            value.name = f"{value.name}.inner"
    for value, name in zip(ends, names, strict=True):
        value.name = name
        value.metadata_props.clear()
    return ir.to_proto(model)
