# Operations: mlp-infer mlp-train
# One matrix product in f32, with a bias and an activation, serves every layer in both directions.
from itertools import pairwise

import torch
import triton
import triton.language as tl

import nnbench

OPERATION = "mlp-infer"


@triton.jit
def activate(z, ACTIVATION: tl.constexpr):
    if ACTIVATION == "relu":
        z = tl.maximum(z, 0.0)
    elif ACTIVATION == "leaky-relu":
        z = tl.where(z > 0, z, 0.01 * z)
    elif ACTIVATION == "sigmoid":
        z = tl.sigmoid(z)
    elif ACTIVATION == "tanh":
        # Near 0 the sigmoid's form loses its digits.
        z = tl.where(
            tl.abs(z) < 0.04, z * (1 - z * z * (1 / 3 - z * z * (2 / 15))), 2 * tl.sigmoid(2 * z) - 1
        )
    return z


@triton.jit
def multiply(a, b, bias, c, m, n, k, a_strides, b_strides, c_strides, ACTIVATION: tl.constexpr):
    tile, across = tl.program_id(0).to(tl.int64), tl.cdiv(n, 64)
    row = tile // across * 64 + tl.arange(0, 64)[:, None]
    col = tile % across * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, k, 32):
        term = start + tl.arange(0, 32).to(tl.int64)
        left = tl.load(
            a + row * a_strides[0] + term[None, :] * a_strides[1], (row < m) & (term[None, :] < k), 0.0
        )
        right = tl.load(
            b + term[:, None] * b_strides[0] + col * b_strides[1], (term[:, None] < k) & (col < n), 0.0
        )
        total = tl.dot(left.to(tl.float32), right.to(tl.float32), total, input_precision="ieee")
    if bias is not None:
        total += tl.load(bias + col, col < n).to(tl.float32)
    tl.store(c + row * c_strides[0] + col * c_strides[1], activate(total, ACTIVATION), (row < m) & (col < n))


def product(a, b, c, bias=None, activation="identity"):
    (m, k), n = a.shape, b.shape[1]
    grid = (triton.cdiv(m, 64) * triton.cdiv(n, 64),)
    multiply[grid](a, b, bias, c, m, n, k, a.stride(), b.stride(), c.stride(), activation)
    return c


def layers_of(w, b, widths, order):
    """Views of each layer's matrix, as outputs by inputs, and of its bias."""
    shapes = list(pairwise(widths))
    flats = zip(w.split([inputs * outputs for inputs, outputs in shapes]), shapes, strict=True)
    matrices = [flat.view(shape).T if order == "column" else flat.view(shape[::-1]) for flat, shape in flats]
    return list(zip(matrices, [None] * len(shapes) if b is None else b.split(widths[1:]), strict=True))


# Of each activation, from its output.
SLOPES = {
    "identity": lambda _: 1,
    "relu": lambda a: a > 0,
    "leaky-relu": lambda a: torch.where(a > 0, 1, 0.01),
    "sigmoid": lambda a: a * (1 - a),
    "tanh": lambda a: 1 - a * a,
}


@nnbench.kernel(OPERATION, name="starter", dtypes=["f16", "bf16", "f32"], when="align == 0")
def launch(
    x, w, b, batch, inputs, width, hidden, outputs, activation, last, weights, target=None, dw=None, db=None
):
    widths, activations = [inputs, *[width] * hidden, outputs], [*[activation] * hidden, last]
    layers = layers_of(w, b, widths, weights)
    values = [x]
    for (matrix, bias), function in zip(layers, activations, strict=True):
        values.append(product(values[-1], matrix.T, x.new_empty(batch, len(matrix)), bias, function))
    if target is None:
        return {"y": values[-1]}

    residual = values[-1].float() - target
    delta = residual * (2 / residual.numel())
    for layer, (matrix, bias) in reversed(list(enumerate(layers_of(dw, db, widths, weights)))):
        delta = delta * SLOPES[activations[layer]](values[layer + 1].float())
        product(delta.T, values[layer], matrix)
        if bias is not None:
            torch.sum(delta, 0, out=bias)
        if layer > 0:
            delta = product(delta, layers[layer][0], delta.new_empty(batch, widths[layer]))
    return {"loss": residual.square().mean()}
