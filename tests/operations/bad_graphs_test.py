"""Graphs and metadata that are refused, and names that are made safe."""

import pytest

RELU = "f (float[n] x) => (float[n] y) { y = Relu(x) }"


@pytest.mark.parametrize(
    ("text", "metadata", "cause"),
    [
        (RELU.replace("Relu", "Rule"), {}, 'node 0 (Rule "y")'),
        (RELU[:-9], {}, "op.onnxtxt: it is not ONNX text"),
        (RELU.replace("f (", "Softmax ("), {}, "a built-in operation is named softmax already"),
        (RELU.replace("float", "double"), {}, '"x" must be float'),
        (
            "f (float[n, 3] x, float[n, 4] z) => (float[n, 3] y) { y = Add(x, z) }",
            {},
            'with n=16: node 0 (Add "y")',
        ),
        (RELU, {"default.m": 4}, '"nnbench.default.m"'),
        (RELU, {"defualt.n": 4}, "default, least, multiple, domain"),
        (RELU, {"default.n": 6, "multiple.n": 4}, "n must be a multiple of 4, not 6"),
        (RELU, {"default.n": 1 << 30}, "limit"),
        (RELU, {"domain.x": "0-1"}, "LOW..HIGH"),
        (RELU, {"domain.x": "2..1"}, "holds no value"),
        (RELU, {"domain.y": "positive"}, '"nnbench.domain.y"'),
    ],
)
def test_a_bad_graph_is_refused(bench, text, metadata, cause):
    bench.graph(text, metadata)
    assert cause in bench("list", "--op", "op.onnxtxt", status=2)


def test_two_graphs_cannot_share_a_name(bench):
    bench.graph(RELU)
    bench.graph(RELU.replace("Relu", "Abs"), file="other.onnxtxt")
    bench("list", "--op", "op.onnxtxt", "op.onnxtxt")
    assert "another file's graph" in bench("list", "--op", "op.onnxtxt", "other.onnxtxt", status=2)


def test_a_run_needs_a_kernel(bench):
    bench.graph(RELU)
    assert "nnbench new --op" in bench("--op", "op.onnxtxt", "--device", "cpu", status=2)


def test_names_become_identifiers(bench):
    bench.graph(
        '"../<b>Net" (float["Batch Size", name] "onnx::Conv_1", float[name] "fc.weight",'
        ' float[name] "fc/weight")'
        ' => (float["Batch Size", name] "../0") { "../0" = Sum("onnx::Conv_1", "fc.weight", "fc/weight") }'
    )
    [case] = bench.cases("--case", "b_net batch_size=2 name_1=3 dtype=f32")
    assert case["id"] == "b_net/batch_size2-name_1_3/f32"
    assert [each["name"] for each in case["tensors"]] == ["onnx_Conv_1", "fc_weight", "fc_weight_1", "t0"]


def test_an_operator_that_starters_lack_is_named(bench):
    bench.graph(RELU.replace("Relu", "Atan"))
    assert 'node 0 (Atan "y")' in bench("new", "--op", "op.onnxtxt", "f", "k", status=2)
    assert not list(bench.folder.glob("k.*"))
