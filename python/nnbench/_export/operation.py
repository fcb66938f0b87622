"""The graph of an operation of your own."""

from collections.abc import Mapping, Sequence
from typing import Any

from nnbench._errors import RequestError
from nnbench._export.axes import Key, candidate_axes, name_keys, varying_axes
from nnbench._export.function import TensorFunction, unused_name
from nnbench._export.trace import Axis, explained, require_exporter, to_onnx, trace

# For each tensor, a key's name or None for each axis. None keeps the size of the example.
Axes = Mapping[str, Sequence[str | None]]

RANDOM_NODES = ("Bernoulli", "Dropout", "Multinomial", "Random")


def check_names(option: str, names: Sequence[str], function: TensorFunction) -> None:
    for name in names:
        if name not in function.examples:
            raise RequestError(f"`{option}` names {name!r}; the inputs are {', '.join(function.examples)}")


def given_axes(axes: Axes, function: TensorFunction) -> dict[Axis, str | None]:
    check_names("axes", list(axes), function)
    for tensor, names in axes.items():
        rank = function.examples[tensor].ndim
        if isinstance(names, str) or len(names) != rank:
            raise RequestError(f"`axes` needs a list of {rank} names for {tensor}")
        for name in names:
            if name is not None and (name != unused_name(name, function.examples) or name != name.lower()):
                raise RequestError(
                    f"a key cannot be called {name!r}: it is taken, or is no lower-case identifier"
                )
    return {(tensor, axis): name for tensor, names in axes.items() for axis, name in enumerate(names)}


def export_with(
    function: TensorFunction, axes: set[Axis], names: Mapping[Axis, str]
) -> tuple[Any, list[Key]]:
    traced = trace(function, axes)
    # First, since translating an operator may fix a size too.
    model = to_onnx(traced)
    return model, name_keys(list(varying_axes(traced, function).values()), function, names)


def export_widest(function: TensorFunction, given: Mapping[Axis, str | None]) -> tuple[Any, list[Key]]:
    """Some operators export only with known sizes, so ever fewer axes are left open."""
    names = {axis: name for axis, name in given.items() if name is not None}
    every = {axis for axis in candidate_axes(function) if axis not in given} | set(names)
    of_inputs = {axis for axis in every if axis[0] not in function.weights} | set(names)
    leading = {axis for axis in of_inputs if axis[1] == 0} | set(names)
    attempts = list(dict.fromkeys(map(frozenset, (every, of_inputs, leading, names))))
    for axes in attempts[:-1]:
        try:
            return export_with(function, set(axes), names)
        except RequestError:
            raise
        except Exception:
            continue
    return export_with(function, set(attempts[-1]), names)


def write_shapes(graph: Any, function: TensorFunction, keys: Sequence[Key]) -> None:
    """All other shapes follow from those of the inputs, and are inferred for each case."""
    key_of = {axis: key.name for key in keys for axis in key.axes}
    for value in graph.input:
        for axis, dimension in enumerate(value.type.tensor_type.shape.dim):
            if (value.name, axis) in key_of:
                dimension.dim_param = key_of[value.name, axis]
            else:
                dimension.dim_value = function.examples[value.name].shape[axis]
    for value in graph.output:
        for dimension in value.type.tensor_type.shape.dim:
            dimension.ClearField("dim_param")
    del graph.value_info[:]


def keep_constants(graph: Any) -> None:
    """An initializer would count as a weight, and get random values."""
    from onnx import helper

    for tensor in graph.initializer:
        graph.node.insert(0, helper.make_node("Constant", [], [tensor.name], value=tensor))
    del graph.initializer[:]


def export_operation(
    function: TensorFunction, name: str, axes: Axes | None = None, domains: Mapping[str, str] | None = None
) -> Any:
    """Gives an onnx.ModelProto. Raises RequestError with the cause."""
    require_exporter()
    check_names("domains", list(domains or {}), function)
    with explained(name):
        model, keys = export_widest(function, given_axes(axes or {}, function))
    graph = model.graph
    if random := [node.op_type for node in graph.node if node.op_type.startswith(RANDOM_NODES)]:
        raise RequestError(
            f"{name} draws random numbers ({random[0]}), so it has no one right answer. "
            "Call .eval() on a module, or make them an input"
        )
    graph.name = name
    write_shapes(graph, function, keys)
    keep_constants(graph)
    read = {value for node in graph.node for value in node.input}
    for value in [each for each in graph.input if each.name in function.weights and each.name not in read]:
        graph.input.remove(value)
    inputs = [value.name for value in graph.input]
    variances = {each: "positive" for each in function.weights if each.endswith("running_var")}
    settings = {
        f"domain.{each}": text for each, text in (variances | dict(domains or {})).items() if each in inputs
    }
    for key in keys:
        if any(tensor in inputs for tensor, _ in key.axes):
            settings[f"default.{key.name}"] = str(key.sizes.example)
            settings |= {f"multiple.{key.name}": str(key.sizes.multiple)} if key.sizes.multiple > 1 else {}
            settings |= (
                {f"least.{key.name}": str(key.sizes.least)} if key.sizes.least > key.sizes.multiple else {}
            )
    for setting, text in settings.items():
        model.metadata_props.add(key=f"nnbench.{setting}", value=text)
    return model


def signature_of(model: Any) -> str:
    """(a[rows, cols], b[rows, cols]) -> y, with rows=4 cols=8"""

    def describe(value: Any) -> str:
        axes = (each.dim_param or str(each.dim_value) for each in value.type.tensor_type.shape.dim)
        return f"{value.name}[{', '.join(axes)}]"

    defaults = [
        f"{each.key.removeprefix('nnbench.default.')}={each.value}"
        for each in model.metadata_props
        if each.key.startswith("nnbench.default.")
    ]
    inputs, outputs = map(describe, model.graph.input), (value.name for value in model.graph.output)
    return f"({', '.join(inputs)}) -> {', '.join(outputs)}" + (
        f", with {' '.join(defaults)}" if defaults else ""
    )
