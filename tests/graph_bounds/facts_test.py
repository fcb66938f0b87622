"""What binding a graph tells those who make its data. Every symbolic axis is 4."""

import numpy as np
import pytest

DATA, WEIGHT, BIAS, SCALE = range(4)


def test_roles_and_counts(graphs):
    facts = graphs.solve_text(
        """g (float[n, 6] x, float[8, 6] w, float[8] b, float[8] gain, float[8, 3] v) => (float[n, 3] y) {
            h = Gemm<transB = 1>(x, w, b) s = Mul(h, gain) y = MatMul(s, v) }"""
    ).facts
    assert {name: use[:2] for name, use in facts["uses"].items()} == {
        "x": (DATA, 1),
        "w": (WEIGHT, 6),
        "b": (BIAS, 1),
        "gain": (SCALE, 1),
        "v": (WEIGHT, 8),
    }
    assert facts["shapes"] == [[4, 3]]
    assert facts["product_flops"] == 2 * 4 * (6 * 8 + 8 * 3)
    assert facts["longest_sum"] == 8
    assert facts["keeps_integers"]
    assert facts["peaks"] == ("56", "56")


@pytest.mark.parametrize(
    ("nodes", "must_be_positive"),
    [
        ("y = Log(x)", True),
        ("t = Transpose(x) s = Add(t, x) y = Sqrt(s)", True),
        ("y = Reciprocal(x)", True),
        ("s = Mul(x, x) y = Sqrt(s)", False),
        ("s = Exp(x) y = Log(s)", False),
        ("z = Sub(x, x) c = Greater(x, z) l = Log(x) y = Where(c, l, z)", False),
        ("s = Abs(x) y = Div(x, s)", False),
    ],
)
def test_positive_domains(graphs, nodes, must_be_positive):
    facts = graphs.solve_text(f"g (float[n, n] x) => (float[n, n] y) {{ {nodes} }}").facts
    assert facts["uses"]["x"][2] == must_be_positive
    assert not facts["keeps_integers"]


def test_indices_are_limited_by_what_they_index(graphs):
    text = "g (float[7, n] table, int64[n] ids) => (float[n, n] y) { y = Gather(table, ids) }"
    assert graphs.solve_text(text).facts["uses"]["ids"][3] == 7


def test_labels_are_limited_by_the_classes(graphs):
    text = """g (float[n, 9] x, int64[n] labels) => (float y) {
        y = SoftmaxCrossEntropyLoss<ignore_index = -100>(x, labels) }"""
    assert graphs.solve_text(text).facts["uses"]["labels"][3] == 9


def test_shapes_may_be_computed(graphs):
    solution = graphs.solve_text(
        """g (float[n, 6] x) => (float[] y) <int64[1] two = {2}, int64[1] rest = {-1}> {
            rows = Shape<end = 1>(x) half = Div(rows, two) to = Concat<axis = 0>(half, rest)
            y = Reshape(x, to) }"""
    )
    assert solution.facts["shapes"] == [[2, 12]]


def test_a_mask_is_no_peak(graphs):
    inputs = {"x": np.array([1, -3], np.float32), "keep": np.array([True, False]), "mask": np.float32(-1e9)}
    assert graphs.solve_model(graphs.model("y = Where(keep, x, mask)", inputs)).facts["peaks"][0] == "3"


@pytest.mark.parametrize(("opset", "expected"), [(11, 1 / 16), (13, 1 / 4)])
def test_an_operator_means_what_its_opset_says(graphs, opset, expected):
    solution = graphs.solve_text(
        "g (float[n, n, n] x) => (float[] y) { y = Softmax<axis = 1>(x) }", opset=opset
    )
    assert (solution.values[0] == expected).all()


def test_a_models_own_functions_are_inlined(graphs, tmp_path):
    (tmp_path / "g.onnxtxt").write_text(
        """\ufeff<ir_version: 10, opset_import: ["" : 18, "own" : 1]>
        g (float[n] x) => (float[n] y) { y = own.twice(x) }
        <domain: "own", opset_import: ["" : 18]>
        twice (a) => (b) { b = Add(a, a) }""",
        encoding="utf-8",
    )
    assert (graphs.solve_file(tmp_path / "g.onnxtxt").values[0] == 2).all()
