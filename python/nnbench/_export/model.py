"""The graph of a whole model, from which the command takes its layers."""

from typing import Any

import torch

from nnbench._export.function import TensorFunction
from nnbench._export.trace import explained, require_exporter, to_onnx, trace


def linear_as_gemm(x: Any, weight: Any, bias: Any = None) -> Any:
    """As PyTorch runs it. The exporter would transpose the weight and add the bias apart."""
    from onnxscript import opset23 as op

    if len(weight.shape) == 1:
        return op.MatMul(x, weight)
    product = op.Gemm(op.Flatten(x, axis=len(x.shape) - 1), weight, bias, transB=1)
    return op.Reshape(product, op.Constant(value_ints=[*x.shape[:-1], weight.shape[0]]))


def export_model(function: TensorFunction, name: str) -> Any:
    """Gives an onnx.ModelProto in the model's own dtypes. Its weights have shapes and no values."""
    require_exporter()
    with explained(name):
        traced = trace(function, varying=(), is_reference=False)
        model = to_onnx(traced, {torch.ops.aten.linear.default: linear_as_gemm})
    graph = model.graph
    for weight in [each for each in graph.input if each.name in function.weights]:
        kind = weight.type.tensor_type
        sizes = [axis.dim_value for axis in kind.shape.dim]
        graph.initializer.add(name=weight.name, data_type=kind.elem_type, dims=sizes)
        graph.input.remove(weight)
    return model
