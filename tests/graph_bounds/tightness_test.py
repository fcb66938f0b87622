"""The bounds are narrow enough to show faults."""

import numpy as np
import pytest
from simulation import Kernel, rounded

GRAPHS = {
    "two products": "h = MatMul(x, w) g = Gelu(h) y = MatMul(g, v)",
    "three products": "h = MatMul(x, w) g = Relu(h) k = MatMul(g, v) y = MatMul(k, w)",
    "product and norm": "h = MatMul(x, w) y = RMSNormalization(h, gamma)",
    "attention": "s = MatMul(x, w) p = Softmax(s) y = MatMul(p, v)",
}


def inputs_of(dtype):
    rng = np.random.default_rng(0)
    inputs = {"x": rng.normal(size=(16, 256)), "gamma": np.ones(256)}
    inputs |= {name: rng.normal(size=(256, 256)) / 16 for name in "wv"}
    return {name: rounded(each, dtype) for name, each in inputs.items()}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(("dtype", "share"), [("f32", 1e-3), ("bf16", 0.1)])
def test_most_bounds_are_a_small_share_of_the_values(graphs, name, dtype, share):
    solution = graphs.solve_model(graphs.model(GRAPHS[name], inputs_of(dtype)), dtype)
    assert np.quantile(solution.bounds[0], 0.9) < share * np.sqrt(np.mean(solution.values[0] ** 2))


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_a_lost_term_shows(graphs, name, dtype):
    inputs = inputs_of(dtype)
    solution = graphs.solve_model(graphs.model(GRAPHS[name], inputs), dtype)
    inputs["x"][:, -1] = 0
    faulty = Kernel(np.random.default_rng(0), dtype).run(graphs.model(GRAPHS[name], inputs))
    assert solution.ratios(faulty).max() > 1


@pytest.mark.parametrize(
    ("nodes", "whole"),
    [
        ("m = ReduceMax(x, a) z = Sub(x, m) e = Exp(z) s = ReduceSum(e, a) y = Div(e, s)", "Softmax(x)"),
        ("e = Exp(x) s = ReduceSum(e, a) y = Div(e, s)", "Softmax(x)"),
        ("e = Exp(x) s = ReduceSum(e, a) l = Log(s) y = Sub(x, l)", "LogSoftmax(x)"),
        ("p = Softmax(x) y = Log(p)", "LogSoftmax(x)"),
    ],
)
def test_a_spelled_softmax_is_kept_whole(graphs, nodes, whole):
    """Taken apart, its powers would overflow or vanish even in f64."""
    inputs = {"x": np.array([[2000, 0, 1999]], np.float32), "a": np.array([1])}
    spelled = graphs.solve_model(graphs.model(nodes, inputs))
    assert np.array_equal(
        spelled.values[0], graphs.solve_model(graphs.model(f"y = {whole}", inputs)).values[0]
    )
    assert spelled.bounds[0].max() < 0.01


@pytest.mark.parametrize(
    "ending",
    [
        "s = Sqrt(v) y = Div(d, s)",
        "s = Sqrt(v) r = Reciprocal(s) y = Mul(r, d)",
        "r = Pow(v, p) y = Mul(d, r)",
    ],
)
def test_a_spelled_norm_is_kept_whole(graphs, ending):
    """A wrong mean adds only its square to the variance, which the nodes taken apart do not show."""
    x = (1000 + np.random.default_rng(0).normal(size=(4, 64))).astype(np.float32)
    inputs = {"x": x, "a": np.array([1]), "p": np.float32(-0.5), "g": np.ones(64, np.float32)}
    nodes = f"m = ReduceMean(x, a) d = Sub(x, m) q = Mul(d, d) v = ReduceMean(q, a) {ending}"
    spelled = graphs.solve_model(graphs.model(nodes, inputs))
    whole = graphs.solve_model(graphs.model("y = LayerNormalization<epsilon = 0.0>(x, g)", inputs))
    np.testing.assert_allclose(spelled.bounds[0], whole.bounds[0], rtol=0.02)


def test_what_rounds_nothing_has_no_bound(graphs):
    solution = graphs.solve_model(graphs.model("t = Transpose(x) y = Relu(t)", inputs_of("bf16")), "bf16")
    assert not solution.bounds[0].any()


def test_the_node_that_cancels_is_named(graphs):
    nodes = "big = Constant<value_float = 1000.0>() s = Add(x, big) d = Sub(s, big) y = Tanh(d)"
    solution = graphs.solve_model(graphs.model(nodes, inputs_of("bf16")), "bf16")
    assert solution.facts["widest_node"] == 'node 2 (Sub "d")'
