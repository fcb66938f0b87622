import pytest
from crosscheck import check_references

from nnbench.peers import optim


@pytest.mark.parametrize(
    ("function", "case"),
    [
        (optim.sgd, "sgd count=33 decay=0|0.1 grad_scale=1|0.25"),
        (optim.adam, "adam count=33 decay=0|0.1 step=1|7 grad_scale=0.25"),
        (optim.lion, "lion count=33 decay=0|0.1 grad_scale=1|0.25"),
    ],
)
def test_steps(function, case):
    check_references(function, case, kernel="vulkan.*")
