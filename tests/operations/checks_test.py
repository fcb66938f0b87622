"""What an operation of your own gets: cases, checks, reports."""

import shlex
import struct

import pytest

SUM = """total (float[rows, cols] x, float[rows, cols] w) => (float[rows] y) <int64[1] last = {1}> {
    p = Mul(x, w)
    y = ReduceSum <keepdims = 0> (p, last)
}"""
LOOKUP = """lookup (float[vocab, width] table, int64[n] ids, bool[n, width] keep)
=> (float[n, width] y, bool[n, width] up) <float zero = {0}> {
    rows = Gather(table, ids)
    y = Where(keep, rows, zero)
    up = Greater(y, zero)
}"""
SLANG = """
[[vk::binding(0)]] StructuredBuffer<T> a;
[[vk::binding(1)]] StructuredBuffer<T> b;
[[vk::binding(2)]] RWStructuredBuffer<T> y;

float erf(float x) {
    const float t = 1 / (1 + 0.3275911 * abs(x));
    const float rest = 1.421413741 + t * (-1.453152027 + t * 1.061405429);
    const float p = t * (0.254829592 + t * (-0.284496736 + t * rest));
    return sign(x) * (1 - p * exp(-x * x));
}

[shader("compute")] [numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uniform uint rows, uniform uint cols) {
    if (id.x >= rows * cols) return;
    const float x = float(a[id.x]);
    y[id.x] = T(0.5 * x * (1 + erf(x * 0.70710678)) * float(b[id.x]));
}
"""
MANIFEST = """name = "k"
op = "gated"
source = "k.slang"
dtypes = ["f16", "bf16", "f32"]
[[launch]]
buffers = ["a", "b", "y"]
scalars = ["rows", "cols"]
grid = ["ceil(rows * cols / 64)"]
"""


def test_a_kernel_of_ones_own_is_checked_and_timed(bench):
    bench.graph()
    (bench.folder / "k.slang").write_text(SLANG)
    (bench.folder / "k.toml").write_text(MANIFEST)
    bench.run()
    results = bench.results()
    assert [each["verdict"] for each in results] == ["pass"] * 3
    assert all({"hard-data", "real-valued", "timed-output"} <= set(each["checks"]) for each in results)
    (bench.folder / "op.onnxtxt").unlink()
    bench("report", "nnbench-results", "--out", "again")
    assert "gated/" in (bench.folder / "again/report.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        (
            "a_1 * normalShare(a_1)",
            "a_1 / (1.0 + exp(-a_1 * (1.5957691 + 0.071354816 * a_1 * a_1)))",
            "elements wrong in y",
        ),
        ("at >= s.count", "at + 1 >= s.count", "never written"),
        ("at >= s.count", "at > s.count", "past the end of y"),
        ("float(b[at])", "uintBitsToFloat(floatBitsToUint(float(b[at])) & ~0x1fffu)", "elements wrong in y"),
        ("float(b[at])", "float(b[at]) * (at % s.cols == s.cols - 1 ? 1.001 : 1.0)", "only the last col"),
    ],
)
def test_a_wrong_kernel_fails(bench, old, new, finding):
    bench.start()
    bench.edit("k.comp", old, new)
    assert finding in bench.check("gated rows=9 cols=35 dtype=f32", status=1)["reason"]


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_the_last_term_of_a_long_sum_shows(bench, dtype):
    bench.start(
        SUM.replace("y = ReduceSum", "q = Tanh(p)  y = ReduceMean").replace("(p, last)", "(q, last)"),
        language="slang",
    )
    case = f"total rows=3 cols=8200 dtype={dtype}"
    bench.check(case)
    bench.edit("k.slang", "j < s.cols;", "j + 1 < s.cols;")
    assert bench.check(case, status=1)["failure"]["trial"] == "ends"


@pytest.mark.parametrize(
    ("old", "new", "trial"),
    [("j_3 < 2 * (s.w - 3 + 1);", "j_3 + 1 < 2 * (s.w - 3 + 1);", "tails"), ("1e-05", "1e-06", "tiny")],
)
def test_a_fault_in_a_later_layer_shows(bench, old, new, trial):
    bench.start(
        "f (float[n, 16, w] x, float[4, 16, 3] k, float[4] b, float[4] g) => (float[] y)"
        " { c = Conv(x, k, b)  y = GroupNormalization <num_groups = 2> (c, g, b) }",
        language="slang",
    )
    bench.edit("k.slang", old, new)
    assert bench.check("f n=2 w=9000 dtype=bf16", status=1)["failure"]["trial"] == trial


def test_a_failure_is_shrunk_and_reproduced(bench):
    bench.start(SUM, {"default.rows": 40, "default.cols": 300})
    assert "exact" in bench.check("total dtype=f16")["checks"]
    bench.edit("k.comp", "j < s.cols;", "j < min(s.cols, 64);")
    bench.run("--case", "total dtype=f16", "--verify-only", status=1)
    failure = bench.results()[0]["failure"]
    assert (failure["check"], failure["smallest_case"].split()[0]) == ("exact", "total")
    assert 64 < int(failure["smallest_case"].split("cols=")[1].split()[0]) < 100
    bench(*shlex.split(failure["reproduce"])[1:], "--device", "cpu", "--shrink", "0", status=1)


def test_edge_follows_the_graph_and_the_kernel(bench):
    bench.start(
        "f (float[n, 2, w] x, float[3, 2, 5] k) => (float[] y) <int64[2] to = {0, -1}>"
        " { c = Conv(x, k)  y = Reshape(c, to) }",
        {"multiple.n": 2},
    )
    bench.edit("k.toml", "deterministic = true", 'deterministic = true\nwhen = "w % 3 == 0"')
    cases = bench.cases("--kernel", "k.toml", "--suite", "edge", "--random", "20", "--dtype", "f32")
    sizes = {(each["values"]["n"], each["values"]["w"]) for each in cases}
    assert all(n % 2 == 0 and w >= 5 and w % 3 == 0 for n, w in sizes)
    assert (2, 6) in sizes
    assert min(max(n for n, _ in sizes), max(w for _, w in sizes)) > 65536


def test_counts_and_defaults(bench):
    bench.graph(
        "mm (float[M, K] a, float[K, N] b) => (float[M, N] c) { c = MatMul(a, b) }",
        {"default.M": 5, "default.K": 7},
    )
    first, second = bench.cases("--case", "mm n=2|3 dtype=f16")
    assert (first["id"], second["values"]["N"]) == ("mm/m5-k7-n2/f16", 3)
    assert (first["flops"], first["bytes"], first["is_matrix_work"]) == (140, 2 * (35 + 14 + 10), True)


def test_indices_and_masks_survive_timing_dumps_and_views(bench):
    bench.start(LOOKUP, language="slang")
    case = "lookup vocab=11 width=3 n=7 dtype=f16"
    bench.run("--case", case, "--dump", "dump")
    assert "timed-output" in bench.results()[0]["checks"]
    [folder] = bench.folder.glob("dump/lookup/*/f16/user.k")
    assert b"'<i8'" in (folder / "ids.npy").read_bytes()
    assert b"'|b1'" in (folder / "up.out.npy").read_bytes()
    bench.check(case, "--inputs", str(folder))

    ids = (folder / "ids.npy").read_bytes()
    (folder / "ids.npy").write_bytes(ids[:-8] + struct.pack("<q", 11))
    assert "ids[6] is 11, outside its domain" in bench.run("--case", case, "--inputs", str(folder), status=2)

    bench.edit("k.slang", "up[at] =", "if (at != 5) up[at] =")
    assert "in up: never written" in bench.check(case, status=1)["reason"]


def test_indices_may_be_held_in_32_bits(bench):
    bench.start(LOOKUP)
    bench.edit("k.comp", "int64_t ids", "int ids")
    bench.edit("k.toml", "deterministic = true", 'deterministic = true\n[tensor.ids]\ndtype = "i32"')
    assert bench.check("lookup vocab=11 width=3 n=7 dtype=f32")["case"]["id"].endswith("f32+ids-i32")
    bench.edit("k.toml", '"i32"', '"f32"')
    assert "ids is i64, and cannot be held as f32" in bench.run(status=2)


def test_data_stays_in_its_domain_when_timed(bench):
    bench.start(
        "f (float[n] p, float[n] q) => (float[n] y) { r = Log(q)  y = Mul(p, r) }", {"domain.p": "0.5..0.75"}
    )
    bench.edit("k.comp", "float(p[at])", "clamp(float(p[at]), 0.5, 0.75)")
    bench.edit("k.comp", "float(q[at])", "abs(float(q[at]))")
    bench.run("--case", "f n=999 dtype=f16|f32")


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        ("s = Add(x, big)  y = Sub(s, big)", "zeros in y would pass, since the bounds grow at node"),
        ("s = Add(x, big)  t = Sub(s, big)  u = Sigmoid(t)  y = Add(u, two)", "a constant in y would pass"),
        ("y = Sub(x, x)", "y is 0 throughout"),
    ],
)
def test_what_a_constant_would_pass_is_unsupported(bench, body, finding):
    bench.start(f"f (float[n] x) => (float[n] y) <float big = {{1e12}}, float two = {{2}}> {{ {body} }}")
    result = bench.check("f n=100 dtype=f32", status=2)
    assert result["verdict"] == "unsupported"
    assert finding in result["reason"]


def test_a_baseline_notices_another_graph(bench):
    bench.start("f (float[n] x) => (float[n] y) { t = Relu(x)  y = Neg(t) }")
    words = ("--case", "f n=9|20 dtype=f32", "--verify-only")
    bench.run(*words, "--out", "old")
    bench.graph("f (float[n] x) => (float[n] y) { renamed = Relu(x)\n y = Neg(renamed) }")
    bench.run(*words, "--baseline", "old")
    bench.graph("f (float[n] x) => (float[n] y) { t = Relu(x)  u = Relu(t)  y = Neg(u) }")
    assert "the operation's graph has changed" in bench.run(*words, "--baseline", "old", status=2)
