import pytest
from crosscheck import check_references

from nnbench.peers import mlp

NETWORKS = [
    "batch=9 inputs=3 width=10 hidden=2 outputs=4 activation=relu|leaky-relu|tanh last=sigmoid",
    "batch=5 inputs=7 width=9 hidden=0|1 outputs=2 activation=sigmoid bias=0 weights=column",
]


@pytest.mark.parametrize(("operation", "function"), [("mlp-infer", mlp.infer), ("mlp-train", mlp.train)])
def test_networks(operation, function):
    check_references(function, *(f"{operation} {keys}" for keys in NETWORKS), kernel="vulkan.layers")
