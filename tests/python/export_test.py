"""The graphs of `nnbench.operation`, against the functions that they come from."""

import importlib.util

import numpy
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from torch import nn
from torch.nn import functional

import nnbench


def settings_of(operation):
    return {
        each.key.removeprefix("nnbench."): each.value
        for each in onnx.load_from_string(operation.graph).metadata_props
    }


def assert_graph_agrees(operation, **sizes):
    """On other sizes than those of the examples."""
    model = onnx.load_from_string(operation.graph)
    generator = torch.Generator().manual_seed(0)
    inputs = {
        value.name: torch.randn(
            [sizes.get(axis.dim_param, axis.dim_value) for axis in value.type.tensor_type.shape.dim],
            generator=generator,
        )
        for value in model.graph.input
    }
    found = ReferenceEvaluator(model).run(None, {name: each.numpy() for name, each in inputs.items()})
    expected = operation.function(
        dict.fromkeys(operation.function.examples) | inputs, operation.function.constants
    )
    for own, wanted in zip(found, expected.values(), strict=True):
        numpy.testing.assert_allclose(own, wanted.float(), rtol=1e-4, atol=1e-5)


def test_a_function_keeps_its_names_its_constants_and_the_sizes_that_it_takes():
    def gated_norm(x, name, eps):
        a, b = x.float().chunk(2, -1)
        if x.shape[0] > 2:
            a = a * torch.rsqrt(a.pow(2).mean(-1, keepdim=True) + eps)
        return {"y": a.to(torch.bfloat16) * name, "b": a * b}

    example = torch.empty(5, 8, dtype=torch.bfloat16), torch.empty(5, 1, dtype=torch.bfloat16), 1e-8
    operation = nnbench.operation(
        gated_norm, example, axes={"x": ["tokens", "width"]}, domains={"name2": "positive"}
    )
    assert (
        repr(operation)
        == "<operation gated_norm(x[tokens, width], name2[tokens, 1]) -> y, b, with tokens=5 width=8>"
    )
    assert settings_of(operation) == {
        "domain.name2": "positive",
        "default.tokens": "5",
        "least.tokens": "3",
        "default.width": "8",
        "multiple.width": "2",
    }
    model = onnx.load_from_string(operation.graph)
    assert "Cast" not in {node.op_type for node in model.graph.node}
    # So small that eps matters.
    x, scales = 1e-5 * torch.arange(18.0).view(3, 6), torch.ones(3, 1)
    found = ReferenceEvaluator(model).run(["y"], {"x": x.numpy(), "name2": scales.numpy()})[0]
    numpy.testing.assert_allclose(found, functional.rms_norm(x[:, :3], [3], eps=1e-8), rtol=1e-5)


def test_a_module_gives_its_weights_as_inputs_and_keeps_its_mode_and_its_masks():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4)
            self.register_buffer("mask", torch.ones(2, 2).tril())

        def forward(self, image):
            return functional.adaptive_avg_pool2d(self.norm(self.conv(image)), 2) * self.mask

    operation = nnbench.operation(Block(), torch.empty(2, 3, 6, 6))
    # The pool's window follows from the example's size, and training reads no running statistics.
    assert operation.signature.startswith(
        "(image[batch, channels, 6, 6], conv_weight[conv_weight_rows, channels, 3, 3], "
        "norm_weight[conv_weight_rows], norm_bias[conv_weight_rows]) -> y"
    )
    assert_graph_agrees(operation, batch=3, channels=2, conv_weight_rows=5)


def test_no_size_of_a_key_takes_another_branch():
    def picky(x):
        a, b = x.chunk(2, 1)
        return a * b if x.shape[0] != 999 and x.shape[2] < 100 else a

    operation = nnbench.operation(picky, torch.empty(1200, 1 << 24, 3, device="meta"))
    assert operation.signature.startswith("(x[batch, rows, 3])")
    assert (settings_of(operation)["least.batch"], settings_of(operation)["multiple.rows"]) == ("1200", "2")


def test_a_running_product_takes_the_opset_that_has_it():
    operation = nnbench.operation(lambda x: x.cumprod(1).cumsum(0), torch.empty(2, 3))
    assert_graph_agrees(operation, rows=3, cols=5)


def test_cross_entropy_keeps_its_smoothing_its_sum_and_its_probabilities():
    def losses(x, z):
        smoothed = functional.cross_entropy(x, z.argmax(1), z[0].exp(), ignore_index=1, label_smoothing=0.25)
        summed = functional.cross_entropy(x, z.argmax(1), reduction="none").sum()
        return smoothed, summed, functional.cross_entropy(x, z.softmax(1))

    assert_graph_agrees(nnbench.operation(losses, (torch.empty(4, 3), torch.empty(4, 3))), rows=9, cols=5)


def branches(x):
    return x if x.sum() > 0 else -x


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (branches, {}, r"(?s)depends on a tensor's values.*export_test.py:\d+: return x if"),
        (lambda x: x @ x.new_ones(7), {}, r"(?s)cannot export lambda: RuntimeError.*x @ x"),
        (nn.Dropout(), {"axes": {"input": [None]}}, r"random numbers.*\.eval\(\)"),
        (lambda x: functional.avg_pool2d(x.view(1, 2, 2), 2, divisor_override=3), {}, "divisor_override"),
        (lambda x: 1, {}, "must return tensors"),
        (
            lambda x: x.view(2, 2),
            {"axes": {"x": ["n"]}},
            "cannot be the key n: the function needs it to be 4",
        ),
        (torch.relu, {"axes": {"z": ["n"]}}, "the inputs are x"),
        (torch.relu, {"axes": {"x": ["dtype"]}}, "cannot be called 'dtype'"),
        (torch.relu, {"outputs": ["a", "b"]}, "2 names for 1 tensors"),
        (torch.relu, {"name": "../up"}, "cannot be a name"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_its_cause(function, options, cause):
    with pytest.raises(nnbench.RequestError, match=cause):
        nnbench.operation(function, torch.empty(4), **options)


def test_a_missing_exporter_is_named(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "onnxscript" else find(name)
    )
    with pytest.raises(nnbench.RequestError, match=r"needs onnxscript; run .* pip install"):
        nnbench.operation(torch.relu, torch.empty(4))


def test_a_models_layers_are_cases_with_their_gradients():
    with torch.device("meta"):
        layers = [
            nn.Conv2d(3, 4, 3, bias=False),
            nn.BatchNorm2d(4),
            nn.Flatten(2),
            nn.Linear(16, 16),
            nn.Linear(16, 16),
        ]
        model, image = nn.Sequential(*layers).bfloat16(), torch.empty(2, 3, 6, 6).bfloat16()
    cases = nnbench.cases_of(model, image, training=True)
    assert {case["dtype"] for case in cases} == {"bf16"}
    # The image needs no gradient.
    assert {case["operation"] for case in cases} == {"conv2d", "conv2d-wgrad", "matmul"}
    [linear] = [case for case in cases if case["parameters"].get("bias") == "1"]
    assert linear["repeats"] == 2
    assert [linear["parameters"][key] for key in ("m", "n", "k", "b_order")] == ["8", "16", "16", "column"]
    results = nnbench.run(cases=cases, filter="*wgrad*/last/vulkan.direct", verify_only=True, progress=False)
    assert [row["verdict"] for row in results] == ["pass"]
