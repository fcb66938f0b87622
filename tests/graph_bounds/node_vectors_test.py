"""ONNX's own test vectors, as its Python package generates them."""

import collections
import importlib
import pkgutil
import re
import warnings

import numpy as np
import onnx
from onnx.backend.test.case import node as node_cases

FROM_FUNCTION_BODIES = {
    "Celu",
    "MeanVarianceNormalization",
    "NegativeLogLikelihoodLoss",
    "RotaryEmbedding",
    "Shrink",
    "SoftmaxCrossEntropyLoss",
    "Swish",
    "ThresholdedRelu",
}
# The limits that docs/graph-bounds.md states.
STATED_REFUSAL = re.compile(
    r"the type \w+ is not supported|it is no tensor|has no elements|draws random numbers"
    r"|output 1 of node 0 \(MaxPool|a reduction is not supported|\(Range .*: the shape of its result"
)
# The Python package is newer than libonnx, whose schemas refuse the attributes, types and ranks added since.
NEWER_FORM = re.compile(r"Unrecognized attribute|has unsupported type|expected to have rank 2|Actual:int32")
# It counts the overhang of ceil_mode as padding, which PyTorch and the other vectors do not.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
# The oldest that is read, and the newest that libonnx has.
OPSETS = 11, 27


def vectors(operators):
    """Importing a module registers its cases."""
    wanted = {name.lower() for name in operators} | {"greaterequal", "lessequal", "batchnorm", "instancenorm"}
    wanted |= {"rangeop", "softmaxcrossentropy"}
    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.iter_modules(node_cases.__path__):
            if module.name.replace("_", "") in wanted:
                importlib.import_module(f"{node_cases.__name__}.{module.name}")
    return [case for case in node_cases._NodeTestCases if "_expanded" not in case.name]


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def with_stored_inputs(case):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.opset_import[0].version = int(np.clip(model.opset_import[0].version, *OPSETS))
    for port, value in zip(model.graph.input, case.data_sets[0][0], strict=True):
        if port.type.HasField("tensor_type"):
            model.graph.initializer.append(onnx.numpy_helper.from_array(as_array(value), port.name))
    return model


def disagreement(solution, case):
    for values, bounds, given in zip(solution.values, solution.bounds, case.data_sets[0][1], strict=True):
        expected = as_array(given).astype(np.float64)
        if values.shape != expected.shape:
            return f"the shape is {values.shape}, not {expected.shape}"
        # Where the vectors are finer than f16, they also hold the reference to ONNX's own tolerance.
        is_coarse = any(as_array(each).itemsize == 2 for each in [*case.data_sets[0][0], given])
        allowed = bounds if is_coarse else np.minimum(bounds, 1e-5 + 1e-3 * np.abs(expected))
        if any(as_array(each).dtype == np.float64 for each in case.data_sets[0][0]):
            allowed = allowed + 2**-23 * np.abs(expected)  # The inputs pass through f32.
        if case.name == "test_averagepool_2d_ceil_last_window_starts_on_pad":
            allowed = 1e-4  # It is written with four digits.
        with np.errstate(invalid="ignore"):
            agrees = (np.abs(values - expected) <= allowed) | (values == expected)
        if not (agrees | (np.isnan(values) & np.isnan(expected))).all():
            return f"it differs by {np.nanmax(np.abs(values - expected))}"
    return None


def test_every_operator_agrees(graphs):
    operators = set(graphs.operators) | FROM_FUNCTION_BODIES
    agreed = collections.Counter()
    wrong = {}
    refused = 0
    for case in vectors(operators):
        operator = case.model.graph.node[0].op_type
        if operator not in operators or case.name == DISPUTED:
            continue
        try:
            solution = graphs.solve_model(with_stored_inputs(case))
        except graphs.Refused as refusal:
            refused += 1
            if not (STATED_REFUSAL.search(str(refusal)) or NEWER_FORM.search(str(refusal))):
                wrong[case.name] = str(refusal)
            continue
        if cause := disagreement(solution, case):
            wrong[case.name] = cause
        else:
            agreed[operator] += 1
    print(f"{agreed.total()} vectors of {len(agreed)} operators agree, and {refused} are refused")
    assert not wrong, "\n".join(f"{name}: {cause}" for name, cause in wrong.items())
    assert set(agreed) == operators
