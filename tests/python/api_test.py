"""`verify` and `run`, on functions that are defined here."""

import re
import threading

import numpy
import pytest
import torch
import triton
import triton.language as tl

import nnbench
from nnbench._formats import ALL_DTYPES, DEFAULT_DTYPES

CASE = "sgd count=70 decay=0.1 dtype=f32"


def step_times(factor):
    @nnbench.kernel("sgd", arrays="numpy", name="scaled")
    def step(w, g, lr, decay):
        w -= factor * lr * (g + numpy.float32(decay) * w)

    return step


@triton.jit
def sgd_block(w, g, count, lr, decay, BLOCK: tl.constexpr, MASK_END: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count + MASK_END
    old = tl.load(w + index, inside)
    tl.store(w + index, old - lr * (tl.load(g + index, inside) + decay * old), inside)


def triton_step(name, end):
    @nnbench.kernel("sgd", name=name, dtypes=["f32", "bf16"])
    def step(w, g, count, lr, decay):
        sgd_block[(triton.cdiv(count, 64),)](w, g, count, lr, decay, BLOCK=64, MASK_END=end)

    return step


def test_verify_passes_a_closure_and_diagnoses_a_wrong_one():
    assert [row["kernel"] for row in nnbench.verify(step_times(1), cases=CASE)] == ["user.scaled"]
    with pytest.raises(
        AssertionError, match=r"(?s)1 of 1 results did not pass.*worst: .*smallest: +sgd count=1"
    ):
        nnbench.verify(step_times(2), cases=CASE)


def test_verify_raises_if_nothing_was_checked():
    picky = nnbench.kernel("sgd", arrays="numpy", when="count > 100")(lambda w: None)
    with pytest.raises(nnbench.VerificationError, match="needs count > 100"):
        nnbench.verify(picky, cases=CASE)


def test_triton_and_pytorch_run_on_the_cpu():
    class Step(torch.nn.Module):
        def forward(self, w, g, lr, decay):
            return w.float() - lr * (g.float() + decay * w.float())

    module = torch.compile(Step(), backend="eager")
    narrow = torch.compile(lambda x: x.bfloat16() if torch.compiler.is_compiling() else None, backend="eager")

    @nnbench.kernel("sgd", dtypes=["bf16"], views=True)
    def in_bf16(w, g, lr, decay):
        assert w.dtype == torch.bfloat16
        return {"w": narrow(module(w, g, lr, decay))}

    kernels = [triton_step("right", 0), triton_step("short", -1), in_bf16]
    cases = [CASE, CASE.replace("f32", "bf16")]
    results = nnbench.run(kernels, cases=cases, device="cpu", verify_only=True, no_builtin=True, shrink=0)
    ran = {row["kernel"]: row["verdict"] for row in results if row["verdict"] != "unsupported"}
    assert ran == {"user.right": "pass", "user.short": "fail", "user.in_bf16": "pass"}, results
    assert results.exit_status == 1
    [interpreted] = [row for row in results if (row["kernel"], row["dtype"]) == ("user.right", "bf16")]
    assert "no bf16 arithmetic" in interpreted["reason"]


def test_run_ranks_shows_progress_and_displays(tmp_path, capsys):
    step = nnbench.kernel("sgd", arrays="numpy", name="<b>")(step_times(1).function)
    results = nnbench.run(kernels=[step], cases=CASE, out=tmp_path)
    assert {row["api"] for row in results} == {"host", "vulkan"}
    assert sum(row["best"] for row in results) == 1
    assert all(row["time_us"] > 0 for row in results)
    assert "[1/1] sgd/" in capsys.readouterr().err
    assert "<td>user.&lt;b&gt;</td>" in results._repr_html_()
    assert (tmp_path / "report.html").exists()


def test_a_bad_request_raises_with_its_cause():
    with pytest.raises(nnbench.RequestError, match="cont"):
        nnbench.run(step_times(1), cases="sgd cont=4")
    with pytest.raises(nnbench.RequestError, match="--swite"):
        nnbench.run(swite="edge")
    lock = threading.Lock()
    with pytest.raises(nnbench.RequestError, match="cannot be sent to the worker"):
        nnbench.verify(nnbench.kernel("sgd", arrays="numpy")(lambda w: lock))


LOCK = threading.Lock()


def test_a_global_that_cannot_be_pickled_comes_from_importing_the_module():
    @nnbench.kernel("sgd", arrays="numpy")
    def locked(w, g, lr, decay):
        with LOCK:
            w -= lr * (g + numpy.float32(decay) * w)

    nnbench.verify(locked, cases=CASE)


def test_the_package_has_the_dtypes_of_the_format_table(command):
    def dtypes_in(listing):
        return set(re.findall(r"^sgd/[^/]*/(\w+)", listing.stdout, re.MULTILINE))

    assert re.search(r"--dtype (\S+)", command("--help").stdout)[1].split("|") == ALL_DTYPES
    assert dtypes_in(command("list", "--case", "sgd count=70")) == set(DEFAULT_DTYPES)


@pytest.mark.parametrize("keyword", ["cases", "suite", "versus"])
def test_an_empty_list_is_not_taken_for_the_default(keyword):
    with pytest.raises(nnbench.RequestError, match=f"{keyword} is empty"):
        nnbench.verify(step_times(1), **{keyword: iter([])})


def test_each_function_must_be_checked_unless_a_filter_leaves_it_out():
    wrong = nnbench.kernel("softmax", arrays="numpy", name="wrong")(lambda x: x)
    picky = nnbench.kernel("sgd", arrays="numpy", name="picky", when="count > 100")(lambda w: None)
    for idle in (wrong, picky):
        name = f"user.{idle.declaration.name}"
        with pytest.raises(nnbench.VerificationError, match=f"{name} of .* checked nothing"):
            nnbench.verify([step_times(1), idle], cases=CASE)
        assert len(nnbench.verify([step_times(1), idle], cases=CASE, exclude=f"*/{name}")) == 1
    for glob in ("sgd/*", "*/user.scaled*"):
        assert len(nnbench.verify([step_times(1), wrong], cases=CASE, filter=glob)) == 1
    half = nnbench.kernel("sgd", arrays="numpy", name="half", dtypes=["f16"])(lambda w: None)
    for narrowing in ({"dtype": "f32"}, {"filter": "*/f32/*"}, {"filter": "*scale[d]*", "exclude": "*/f16"}):
        nnbench.verify([step_times(1), half], cases="sgd count=70 decay=0.1", **narrowing)
