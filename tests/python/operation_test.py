"""Operations that `nnbench.operation` makes, with their kernels and their peers."""

import pytest
import torch
from torch import nn

import nnbench


def verdicts(results):
    return {(row["operation"], row["dtype"], row["kernel"]): row["verdict"] for row in results}


def test_closures_and_modules_are_checked_beside_their_own_code():
    slope = 0.25

    def leaky(x, X):
        x *= X
        return torch.where(x > 0, x, slope * x).to(torch.bfloat16), x.argmax(1)

    class Lookup(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.norm = nn.Embedding(11, 6), nn.BatchNorm1d(6)

        def forward(self, tokens):
            return self.norm(self.table(tokens))

    examples = torch.empty(3, 5, dtype=torch.bfloat16), torch.empty((), dtype=torch.bfloat16)
    activation = nnbench.operation(leaky, examples, outputs=["y", "top"])
    lookup = nnbench.operation(Lookup(), {"tokens": torch.empty(9, dtype=torch.int64)})

    def with_slope(name, own):
        @nnbench.kernel(activation, name=name)
        def mine(x, X2):
            return {"y": nn.functional.leaky_relu(x * X2, own), "top": (x * X2).argmax(1)}

        return mine

    kernels = [with_slope("right", slope), with_slope("wrong", 0.2)]
    cases = ["leaky cols=7 dtype=bf16|f32", "lookup dtype=f16"]
    results = nnbench.run(kernels, op=lookup, cases=cases, verify_only=True, shrink=0, progress=False)
    expected = {"torch.eager": "pass", "user.right": "pass", "user.wrong": "fail"}
    assert verdicts(results) == {
        ("lookup", "f16", "torch.eager"): "pass",
        **{("leaky", dtype, name): each for name, each in expected.items() for dtype in ("bf16", "f32")},
    }, results


def test_an_operation_cannot_take_a_builtin_name():
    with pytest.raises(
        nnbench.RequestError, match=r"operation_test.py:\d+: a built-in operation is named softmax"
    ):
        nnbench.run(op=nnbench.operation(torch.softmax, (torch.empty(2, 3), 1)))


def test_a_file_with_no_operation_is_refused(command):
    (command.folder / "empty.py").write_text("import nnbench\n")
    run = command("list", "--op", "empty.py")
    assert (run.returncode, "does not call nnbench.operation" in run.stderr) == (2, True)
