"""The kernels that `nnbench new` writes from a graph."""

import pytest

ROWS = "float[rows, cols] x"
ONE = "<int64[1] last = {-1}, float two = {2}, float eps = {1e-5}>"
ACTIVATIONS = [
    "Abs",
    "Elu",
    "Erf",
    "Exp",
    "HardSigmoid",
    "HardSwish",
    "LeakyRelu",
    "Mish",
    "Sigmoid",
    "Sign",
    "Softplus",
    "Softsign",
    "Tanh",
]
REDUCTIONS = ["ReduceL1", "ReduceL2", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd"]


def side_by_side(name, inputs, expressions):
    outputs = ", ".join(f"float[] y{number}" for number in range(len(expressions)))
    body = "\n".join(f"y{number} = {each}" for number, each in enumerate(expressions))
    return f"{name} ({inputs}) => ({outputs}) {ONE} {{ {body} }}"


GRAPHS = {
    "activations": side_by_side(
        "activations",
        ROWS,
        [*(f"{each}(x)" for each in ACTIVATIONS), 'Gelu <approximate = "tanh"> (x)', "Clip(x, eps, two)"],
    ),
    "reductions": side_by_side(
        "reductions",
        ROWS,
        [
            *(f"{each}(x, last)" for each in REDUCTIONS),
            "ReduceSum <keepdims = 0> (x)",
            "Softmax <axis = 0> (x)",
            "LogSoftmax(x)",
        ],
    ),
    "norms": side_by_side(
        "norms",
        "float[n, 6, w] x, float[6] g, float[6] b, float[6] m, float[6] v, float[w] gain",
        [
            "GroupNormalization <num_groups = 2> (x, g, b)",
            "BatchNormalization(x, g, b, m, v)",
            "LayerNormalization(x, gain, gain)",
            "RMSNormalization(x, gain)",
        ],
    ),
    "spelled": f"""spelled ({ROWS}, float[rows, cols] residual, float[cols] in)
    => (float[] y, float[] h) {ONE} {{
        h = Add(x, residual)  s = Pow(h, two)  m = ReduceMean(s, last)  e = Add(m, eps)  r = Sqrt(e)
        n = Div(h, r)  y = Mul(n, in)
    }}""",
    "layers": """layers (float[b, m, k] x, float[k, n] w, float[n] bias, float[5, n] v)
    => (float[] y, int64[] top) {
        p = MatMul(x, w)  q = Add(p, bias)  r = Relu(q)  f = Flatten <axis = 2> (r)
        y = Gemm <transB = 1, alpha = 0.5> (f, v)
        top = ArgMax <axis = 1> (x)
    }""",
    "image": """image (float[n, 4, h, w] x, float[6, 2, 3, 2] k, float[6] b) => (float[] y) {
        c = Conv <group = 2, pads = [1, 0, 2, 1], strides = [2, 1], dilations = [1, 2]> (x, k, b)
        y = Transpose <perm = [0, 2, 3, 1]> (c)
    }""",
    "halves": f"""halves ({ROWS}) => (float[] y)
    <int64[1] last = {{-1}}, int64[1] first = {{0}}, int64[1] two = {{2}}> {{
        width = Shape <start = 1> (x)  half = Div(width, two)
        a = Slice(x, first, half, last)  b = Slice(x, half, width, last)
        n = Neg(b)  y = Concat <axis = 1> (n, a)
    }}""",
    "fixed": "fixed (float16[3, 8] x) => (float16[] y)"
    " { a, b = Split <axis = 1, num_outputs = 2> (x)  y = Mul(a, b) }",
}


def check_starters(bench, names, language, *words):
    for name in names:
        bench.graph(GRAPHS[name], file=f"{name}.onnxtxt")
        bench("new", "--op", f"{name}.onnxtxt", name, name, "--language", language)
    files = ["--op", *(f"{name}.onnxtxt" for name in names), "--kernel", *(f"{name}.toml" for name in names)]
    bench(*files, "--verify-only", "--shrink", "0", "--suite", "edge", *words)
    passed = {each["case"]["operation"] for each in bench.results() if each["verdict"] == "pass"}
    assert passed == set(names)


def test_each_kind_of_node(bench):
    check_starters(bench, GRAPHS, "glsl", "--device", "cpu", "--filter", "*/ragged/*", "fixed/*")


@pytest.mark.parametrize(
    ("language", "device", "dtype"), [("slang", "cpu", "bf16"), ("hip", "emulator", "f16")]
)
def test_other_languages(bench, language, device, dtype):
    check_starters(
        bench, ["spelled", "layers"], language, "--device", device, "--dtype", dtype, "--filter", "*/ragged/*"
    )


def test_compile_takes_the_graph(bench):
    bench.start()
    assert "bytes of SPIR-V" in bench("compile", "--op", "op.onnxtxt", "k.toml")
