"""The trials reach what the graph can do, and what they cannot check never passes."""

import pytest

KERNEL = """import nnbench
import numpy as np

seen = []
total = lambda x: x.sum(keepdims=True)
mean = lambda x: x.mean(keepdims=True, dtype="f4").astype(x.dtype)
exps = lambda x: np.exp(x - x.max(1, keepdims=True))
softmax = lambda x: exps(x) / exps(x).sum(1, keepdims=True)

@nnbench.kernel("f", arrays="numpy")
def k({arguments}):
    {body}
"""
REALS = "(float[m, n] a, float[m, n] b) => (float[] y)"
INTEGERS = "(int32[m, n] a, int32[m, n] b) => (int32[] y)"
CONSTANTS = "<float c = {4480}, float small = {0.001}, float big = {1e12}, int64[1] last = {1}>"


def judge(bench, body, *words, status=0):
    (bench.folder / "k.py").write_text(KERNEL.format(arguments="a, b", body=body))
    bench("--op", "op.onnxtxt", "--kernel", "k.py", "--shrink", "0", *words, status=status)
    return bench.results()[0]


def tell_apart(bench, case, right, wrong):
    """Asserts that the right expression passes and the wrong one fails, and gives the failure."""
    words = ("--case", case, "--verify-only")
    judge(bench, f"return {right}", *words)
    return judge(bench, f"return {wrong}", *words, status=1)["failure"]


@pytest.mark.parametrize(
    ("ports", "nodes", "right", "wrong", "trial"),
    [
        (REALS, "s = Add(a, b)  y = Min(s, c)", "np.minimum(a + b, 4480)", "a + b", "above-thresholds"),
        (
            REALS,
            "s = Mul(a, small)  t = Add(s, b)  u = Min(s, c)  y = Add(t, u)",
            "a * 0.001 + b + np.minimum(a * 0.001, 4480)",
            "a * 0.002 + b",
            "above-thresholds",
        ),
        (REALS, "y = Div(a, b)", "a / b", "a / abs(b)", "negative"),
        (
            REALS,
            "t = ReduceMax(b, last)  y = Div(a, t)",
            "a / b.max(1, keepdims=True)",
            "a / b.max(1, keepdims=True, initial=0)",
            "negative",
        ),
        (
            REALS,
            "p = Mul(a, b)  s = ReduceSum(p, last)  y = Div(a, s)",
            "a / (a * b).sum(1, keepdims=True)",
            "abs(a) / (abs(a) * b).sum(1, keepdims=True)",
            "mixed-signs",
        ),
        (INTEGERS, "y = Mul(a, b)", "a * b", "a.astype(np.int8) * b", "large-integers"),
        (INTEGERS, "y = Sub(a, b)", "a - b", "(a - b).astype('f4').astype('i4')", "large-integers"),
    ],
)
def test_a_trial_is_made_for_what_the_graph_has(bench, ports, nodes, right, wrong, trial):
    bench.graph(f"f {ports} {CONSTANTS} {{ {nodes} }}")
    assert tell_apart(bench, "f m=20 n=30 dtype=f32", right, wrong)["trial"] == trial


@pytest.mark.parametrize(
    ("dtype", "limit", "nodes", "right", "wrong"),
    [
        ("f16", "20000", "y = Min(a, c)", "np.minimum(a, 20000)", "a"),
        ("f16", "64000", "y = Min(a, c)", "np.minimum(a, 64000)", "a"),
        ("f16", "-20000", "s = Add(a, b)  y = Max(s, c)", "np.maximum(a + b, -20000)", "a + b"),
        ("f16", "65504", "p = Mul(a, b)  y = Min(p, c)", "np.minimum(a * b, 65504)", "a * b"),
        ("f32", "1e30", "y = Min(a, c)", "np.minimum(a, 1e30)", "a"),
        # The other input overflows long before the clamp is reached.
        (
            "f16",
            "3000",
            "e = Exp(b)  t = Min(a, c)  y = Add(e, t)",
            "np.exp(b) + np.minimum(a, 3000)",
            "np.exp(b) + a",
        ),
        ("f16", "-65504", "s = Add(a, b)  y = Max(s, c)", "np.maximum(a + b, -65504)", "a + b"),
        ("f32", "3.4e38", "p = Mul(a, b)  y = Min(p, c)", "np.minimum(a * b, 3.4e38)", "a * b"),
        ("f32", "5000", "s = Sub(c, a)  y = Relu(s)", "np.maximum(5000 - a, 0)", "5000 - a"),
        # The sum inside the mean is never stored as f16.
        ("f16", "400", "s = ReduceMean(a)  y = Min(s, c)", "np.minimum(mean(a), 400)", "mean(a)"),
        (
            "f16",
            "65504",
            "e = Exp(a)  g = Greater(e, c)  y = Where(g, c, e)",
            "np.minimum(np.exp(a), 65504)",
            "np.exp(a)",
        ),
        # It shows only in a row that is all below the limit.
        (
            "f32",
            "-500",
            "t = Max(a, c)  y = Softmax(t)",
            "softmax(np.maximum(a, -500))",
            "softmax(a)",
        ),
        # The limit is there, but too near.
        (
            "f32",
            "9000",
            "s = ReduceL1(a)  g = Greater(s, c)  y = Where(g, a, b)",
            "a if total(abs(a)) > 9000 else b",
            "a if total(abs(a)) > 4500 else b",
        ),
        ("f32", "1e6", "q = Div(a, b)  y = Min(q, c)", "np.minimum(a / b, 1e6)", "a / b"),
        ("f32", "5e6", "s = ReduceSum(a)  y = Min(s, c)", "np.minimum(total(a), 5e6)", "total(a)"),
        ("f32", "-5e6", "s = ReduceSum(a)  y = Max(s, c)", "np.maximum(total(a), -5e6)", "total(a)"),
        (
            "f32",
            "1e-12",
            "e = Mul(b, b)  s = ReduceSum(e)  t = Max(s, c)  y = Div(a, t)",
            "a / np.maximum(total(b * b), 1e-12)",
            "a / total(b * b)",
        ),
    ],
)
def test_a_missing_clamp_fails_wherever_its_limit_lies(bench, dtype, limit, nodes, right, wrong):
    bench.graph(f"f {REALS} <float c = {{{limit}}}> {{ {nodes} }}")
    tell_apart(bench, f"f m=20 n=30 dtype={dtype}", right, wrong)


def test_a_missing_clamp_to_a_table_fails(bench):
    bench.graph("f (float[m, 2] a) => (float[] y) <float[2] b = {9000, 7000}> { y = Min(a, b) }")
    tell_apart(bench, "f m=300 dtype=f32", "np.minimum(a, b)", "a")


def test_a_missing_floor_under_a_count_of_true_values_fails(bench):
    nodes = "t = Cast <to = 1> (b)  s = ReduceSum(t, last)  u = Max(s, small)  y = Div(a, u)"
    bench.graph(f"f (float[m, n] a, bool[m, n] b) => (float[] y) {CONSTANTS} {{ {nodes} }}")
    count = "b.sum(1, keepdims=True, dtype='f4')"
    tell_apart(bench, "f m=20 n=90 dtype=f32", f"a / np.maximum({count}, 0.001)", f"a / {count}")


@pytest.mark.parametrize(
    ("constants", "nodes", "eager"),
    [
        (
            "float c = {1e5}",
            "p = Mul(a, b)  g = Greater(p, c)  y = Where(g, b, a)",
            "np.where((a * b).astype('f4') > 1e5, b, a)",
        ),
        (
            "float c = {-1000}, float k = {-0.01}, float mask = {-1e4}",
            "p = Mul(a, a)  q = Mul(p, k)  u = Max(q, c)  g = Less(a, b)  y = Where(g, u, mask)",
            "np.where(a < b, np.maximum(a * a * -0.01, -1000), -1e4)",
        ),
        (
            "float c = {1000}, float k = {0.001}, int64[1] last = {1}",
            "t = Min(a, c)  p = Mul(t, t)  v = ReduceMean(p, last)  s = Add(v, k)  r = Sqrt(s)  "
            "y = Div(t, r)",
            "(t := np.minimum(a, 1000)) / np.sqrt((t * t).mean(1, keepdims=True) + 0.001)",
        ),
    ],
)
def test_no_data_makes_eager_code_overflow_where_that_would_show(bench, constants, nodes, eager):
    bench.graph(f"f {REALS} <{constants}> {{ {nodes} }}")
    judge(bench, f"return {eager}", "--case", "f m=16 n=1024 dtype=f16", "--verify-only")


def test_a_clamp_that_nothing_can_reach_may_be_left_out(bench):
    bench.graph(f"f {REALS} {CONSTANTS} {{ s = Add(a, b)  t = Tanh(s)  y = Min(t, c) }}")
    judge(bench, "return np.tanh(a + b)", "--case", "f m=20 n=30 dtype=f16", "--verify-only")


@pytest.mark.parametrize(
    ("nodes", "finding"),
    [
        (
            "s = Add(b, big)  g = Sub(s, big)",
            "zeros in y[:, 30:60] would pass, since the bounds grow at node",
        ),
        ("s = Sub(b, big)  g = Sqrt(s)", "y[:, 30:60] is NaN"),
    ],
)
def test_an_unchecked_part_of_an_output_is_unsupported(bench, nodes, finding):
    bench.graph(f"f {REALS} {CONSTANTS} {{ {nodes}  y = Concat <axis = 1> (a, g) }}")
    words = ("--case", "f m=40 n=30 dtype=f32", "--verify-only")
    assert finding in judge(bench, "return np.hstack([a, 0 * b])", *words, status=2)["reason"]


def test_a_right_kernel_may_meet_a_pole_that_the_reference_misses(bench):
    bench.graph(f"f {REALS} {{ p = Mul(a, b)  s = Add(p, b)  t = Add(s, a)  q = Div(a, t)  y = Sin(q) }}")
    judge(bench, "return np.sin(a / (a * b + b + a))", "--case", "f m=300 n=300 dtype=f16", "--verify-only")


def test_a_part_that_is_rightly_zero_passes(bench):
    bench.graph(f"f {REALS} {{ g = Sub(b, b)  y = Concat <axis = 1> (a, g) }}")
    assert judge(bench, "return np.hstack([a, 0 * b])", "--case", "f m=40 n=30 dtype=f32")["timing"]


def test_nothing_is_timed_on_data_where_zeros_would_pass(bench):
    bench.graph(f"f {REALS} <float c = {{3e8}}> {{ s = Add(a, b)  t = Add(s, c)  y = Sub(t, c) }}")
    words = ("--case", "f m=40 n=30 dtype=f32")
    assert "cannot be timed" in judge(bench, "return a + b", *words, status=2)["reason"]
    judge(bench, "return a + b", *words, "--verify-only")


@pytest.mark.parametrize(
    ("ports", "metadata"), [(INTEGERS, {}), (REALS, {"domain.a": "0.9..1", "domain.b": "0.9..1"})]
)
def test_inputs_with_no_room_to_vary_are_still_new_in_each_timed_run(bench, ports, metadata):
    bench.graph(f"f {ports} {{ y = Add(a, b) }}", metadata)
    words = ("--case", "f m=33 n=31 dtype=f32")
    assert judge(bench, "return a + b", *words)["timing"]
    # Only the timed runs ever bring more inputs than there are trials.
    tires = "seen.append(a.tobytes()); return a + b if len(set(seen)) < 15 else a"
    assert judge(bench, tires, *words, status=1)["failure"]["check"] == "timed-output"
