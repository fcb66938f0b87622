"""Right kernels stay inside the bounds."""

import numpy as np
import pytest
from simulation import Kernel, rounded

UNARY = ["Relu", "LeakyRelu", "Elu", "Sigmoid", "Tanh", "Gelu", "Softplus", "Sin", "Floor", "Transpose"]
UNARY += ["Softmax", "LogSoftmax"]
# Each turns the square matrix X into Y.
LAYERS = [
    *(f"Y = {name}(X)" for name in UNARY),
    "Y = MatMul(X, w)",
    "Y = MatMul(w, X)",
    "Y = Add(X, beta)",
    "Y = Add(X, third)",
    "Y = Mul(X, third)",
    "Y = Mul(X, gamma)",
    "Y = Add(X, x)",
    "Y = CumSum(X, one)",
    "Y = LayerNormalization(X, gamma, beta)",
    "Y = RMSNormalization(X, gamma)",
    "Ys = Sigmoid(X) Y = Mul(X, Ys)",
    "Ym = ReduceMean(X, across) Y = Sub(X, Ym)",
    "Ym = ReduceMax(X, down) Y = Sub(X, Ym)",
    "Ym = ReduceMean(X, across) Y = Add(x, Ym)",
    "Yc = Greater(X, third) Y = Where(Yc, X, beta)",
    "Yt = Transpose(X) Ys = MatMul(X, Yt) Yu = Mul(Ys, eighth) Yp = Softmax(Yu) Y = MatMul(Yp, X)",
    "Ym = ReduceMax(X, across) Yz = Sub(X, Ym) Ye = Exp(Yz) Ys = ReduceSum(Ye, across) Y = Div(Ye, Ys)",
    "Ym = ReduceMax(X, down) Yz = Sub(X, Ym) Ye = Exp(Yz) Ys = ReduceSum(Ye, down)"
    " Yl = Log(Ys) Y = Sub(Yz, Yl)",
    "Yq = Pow(X, two) Yv = ReduceMean(Yq, across) Ye = Add(Yv, eps) Ys = Sqrt(Ye)"
    " Yr = Reciprocal(Ys) Y = Mul(X, Yr)",
    "Ym = ReduceMean(X, down) Yd = Sub(X, Ym) Yq = Mul(Yd, Yd) Yv = ReduceMean(Yq, down) Ye = Add(Yv, eps)"
    " Ys = Sqrt(Ye) Y = Div(Yd, Ys)",
]
ENDINGS = ["y = Abs(X)", "y = ReduceSum(X, across)", "y = ReduceMean(X, down)", "y = MatMul(X, w)"]
CONSTANTS = {
    "third": np.float32(1 / 3),
    "eighth": np.float32(1 / 8),
    "two": np.float32(2),
    "eps": np.float32(1e-3),
    "one": np.int64(1),
    "across": np.array([1]),
    "down": np.array([0]),
}
# Most of these make the roundings of different elements alike.
DATA = [
    lambda rng, shape: rng.normal(size=shape),
    lambda rng, shape: rng.uniform(0.5, 1, shape),
    lambda rng, shape: np.full(shape, rng.normal()),
    lambda rng, shape: rng.choice(rng.normal(size=2), shape),
    lambda rng, shape: rng.normal(size=(shape[0], 1)) * np.ones(shape),
    lambda rng, shape: rng.normal(size=(shape[0], 1)) * rng.normal(size=shape[1]),
    lambda rng, shape: 10 + rng.normal(size=shape),
    lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.1),
]


def right_kernels(rng, dtype):
    return [Kernel(rng, dtype, truncates, share) for truncates in (False, True) for share in (1, 0.5)]


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
def test_random_graphs(graphs, dtype):
    outside = {}
    for seed in range(150):
        rng = np.random.default_rng(seed)
        layers = [*rng.choice(LAYERS, rng.integers(1, 7)), rng.choice(ENDINGS)]
        nodes = " ".join(
            layer.replace("X", f"t{depth}" if depth else "x").replace("Y", f"t{depth + 1}")
            for depth, layer in enumerate(layers)
        )
        size = int(rng.choice([3, 16, 48]))
        inputs = {
            "x": rng.choice(DATA)(rng, (size, size)),
            "w": rng.choice(DATA)(rng, (size, size)) / size**0.5,
            "gamma": 1 + rng.normal(size=size) / 2,
            "beta": rng.normal(size=size) / 4,
        }
        model = graphs.model(nodes, {name: rounded(each, dtype) for name, each in inputs.items()} | CONSTANTS)
        solution = graphs.solve_model(model, dtype)
        worst = max(solution.ratios(kernel.run(model)).max() for kernel in right_kernels(rng, dtype))
        if worst > 1:
            outside[seed] = (worst, nodes)
    assert outside == {}


@pytest.mark.parametrize(
    "layer",
    [
        "t = Add(x, third)",
        "t = Mul(x, third)",
        "t = Gelu(x)",
        "m = ReduceMean(x, across) t = Sub(x, m)",
        "s = Mul(x, third) t = Tanh(s)",
    ],
)
@pytest.mark.parametrize("data", range(len(DATA)))
def test_long_sums_do_not_average_shared_roundings(graphs, layer, data):
    rng = np.random.default_rng(data)
    x = rounded(DATA[data](rng, (4, 20000)), "bf16")
    model = graphs.model(f"{layer} y = ReduceSum(t, across)", {"x": x} | CONSTANTS)
    solution = graphs.solve_model(model, "bf16")
    for kernel in right_kernels(rng, "bf16"):
        assert solution.ratios(kernel.run(model)).max() <= 1


@pytest.mark.parametrize("data", range(len(DATA)))
def test_a_row_does_not_average_its_rounded_mean(graphs, data):
    rng = np.random.default_rng(data)
    x = rounded(DATA[data](rng, (64, 4000)), "bf16")
    model = graphs.model(
        "m = ReduceMean(x, across) d = Sub(x, m) q = Mul(d, d) v = ReduceMean(q, across) e = Add(v, eps)"
        " s = Sqrt(e) t = Div(d, s) y = ReduceMean(t, across)",
        {"x": x} | CONSTANTS,
    )
    solution = graphs.solve_model(model, "bf16")
    for kernel in right_kernels(rng, "bf16"):
        assert solution.ratios(kernel.run(model)).max() <= 1


def test_a_promise_of_narrow_intermediates_allows_them(graphs):
    rng = np.random.default_rng(1)
    inputs = {name: rng.normal(size=(32, 32)).astype(np.float32) for name in "xw"}
    model = graphs.model("h = MatMul(x, w) g = Gelu(h) y = MatMul(g, w)", inputs)
    narrow = Kernel(rng, "f16").run(model)
    assert graphs.solve_model(model, intermediates="f16").ratios(narrow).max() <= 1
    assert graphs.solve_model(model).ratios(narrow).max() > 1


def test_a_kernel_may_take_either_side_of_a_near_tie(graphs):
    x = np.array([[1, 0], [0.5, 1], [1 + 2**-7, 0]], np.float32)
    solution = graphs.solve_model(graphs.model("t = Sigmoid(x) y = ArgMax(t)", {"x": x}, "int64"), "bf16")
    assert [solution.ratios([first, 1]).max() <= 1 for first in range(3)] == [True, False, True]
    assert solution.ratios([2, 0]).max() > 1


def test_a_kernel_may_take_either_branch_at_a_kink(graphs):
    inputs = {"x": np.array([1, 2], np.float32), "z": np.array([9, 9], np.float32)} | CONSTANTS
    model = graphs.model("t = Mul(x, third) c = Greater(t, third) y = Where(c, x, z)", inputs)
    solution = graphs.solve_model(model, "bf16")
    assert [solution.ratios([first, 2]).max() <= 1 for first in (1, 5, 9)] == [True, False, True]
    assert solution.ratios([1, 9]).max() > 1


def test_equal_values_may_be_ranked_in_any_order(graphs):
    inputs = {"x": np.array([3, 1, 3, 2], np.float32), "k": np.array([3])}
    solution = graphs.solve_model(graphs.model("v, y = TopK(x, k)", inputs, "int64"))
    orders = [[0, 2, 3], [2, 0, 3], [0, 1, 3], [0, 2, 1]]
    assert [solution.ratios(order).max() <= 1 for order in orders] == [True, True, False, False]
