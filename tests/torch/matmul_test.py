import torch
from crosscheck import check_references
from torch.nn import functional

ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": functional.relu,
    "swish": functional.silu,
    "gelu": functional.gelu,
    "gelu-tanh": lambda x: functional.gelu(x, approximate="tanh"),
}


def product(a, b, bias, a_order, b_order, activation):
    sums = torch.bmm(a if a_order == "row" else a.mT, b if b_order == "row" else b.mT)
    return ACTIVATIONS[activation](sums if bias is None else sums + bias)


def test_matmul():
    check_references(
        product,
        "matmul m=5 n=7 k=3 batch=2 a_order=row|column b_order=row|column",
        "matmul m=4 n=9 k=6 bias=1 activation=relu|swish|gelu|gelu-tanh",
        "matmul m=387 n=390 k=259 a_order=column bias=1",
        kernel="vulkan.tiled",
    )
