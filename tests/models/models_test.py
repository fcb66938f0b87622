import csv
import json
import os
import subprocess

import pytest

HEADER = '<ir_version: 10, opset_import: ["" : 23]>\n'
NET = """
net (float16[batch, 4, 9, 9] x) => (float16[batch, 5] y)
<float16[4, 2, 3, 3] w = ["location": "absent"], float16[5, 100] v = ["location": "absent"]> {
    a = Conv <group = 2, pads = [1, 1, 1, 1]> (x, w)
    b = Conv <group = 2, pads = [1, 1, 1, 1]> (a, w)
    c = Conv <group = 2, strides = [2, 2], auto_pad = "SAME_UPPER"> (b, w)
    d = Relu(c)
    e = Flatten(d)
    y = Gemm <transB = 1> (e, v)
}
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nnbench(*words):
    command = [os.environ["NNBENCH_PROGRAM"], *words, "--device", "cpu"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def layers(folder, text, *words):
    (folder / "net.onnxtxt").write_text(HEADER + text)
    done = nnbench("list", "--json", "--cases", "net.onnxtxt", "--exclude", "*/last", *words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["cases"], done.stderr


def shapes(case):
    return {tensor["name"]: tensor["shape"] for tensor in case["tensors"]}


def test_layers_of_one_shape_are_counted_and_the_rest_is_listed(tmp_path):
    cases, notes = layers(tmp_path, NET, "--dim", "batch=3")
    assert [(case["operation"], case["dtype"], case["repeats"]) for case in cases] == [
        ("conv2d", "f16", 2),
        ("conv2d", "f16", 1),
        ("matmul", "f16", 1),
    ]
    assert shapes(cases[1])["y"] == [3, 4, 5, 5]
    assert cases[2]["flops"] == 2 * 3 * 5 * 100
    assert 'skipped 1: "Relu" layers, with 8.8% of the elements' in notes


def resnet50():
    weights, nodes = [], []

    def conv(x, channels, filters, side, stride=1):
        y = f"t{len(nodes)}"
        weights.append(f"float[{filters}, {channels}, {side}, {side}] w{y}")
        nodes.append(f"{y} = Conv <strides = {[stride] * 2}, pads = {[side // 2] * 4}> ({x}, w{y})")
        return y

    stem = conv("x", 3, 64, 7, 2)
    nodes.append(f"pool = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> ({stem})")
    x, channels = "pool", 64
    for width, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = conv(conv(conv(x, channels, width, 1), width, width, 3, stride), width, 4 * width, 1)
            shortcut = x if block else conv(x, channels, 4 * width, 1, stride)
            x, channels = f"sum{y}", 4 * width
            nodes.append(f"{x} = Add({y}, {shortcut})")
    return f"net (float[1, 3, 224, 224] x, {', '.join(weights)}) => (float[] {x}) {{ {' '.join(nodes)} }}"


def test_resnet50_has_53_convolutions_of_23_shapes(tmp_path):
    cases, _ = layers(tmp_path, resnet50())
    assert (sum(case["repeats"] for case in cases), len(cases)) == (53, 23)
    assert sum(case["repeats"] * case["flops"] for case in cases) == pytest.approx(2 * 4.087e9, rel=1e-3)


def test_training_adds_the_gradients_that_are_needed(tmp_path):
    cases, _ = layers(tmp_path, NET, "--dim", "batch=3", "--training", "--dtype", "bf16")
    counts = {}
    for case in cases:
        counts[case["operation"]] = counts.get(case["operation"], 0) + case["repeats"]
    assert counts == {"conv2d": 3, "conv2d-dgrad": 2, "conv2d-wgrad": 3, "matmul": 3}
    assert {case["dtype"] for case in cases} == {"bf16"}


def test_training_lists_the_gradients_that_it_lacks(tmp_path):
    text = "net (float[4, 8] x, float[8, 8] w) => (float[4, 8] y) { s = MatMul(x, w)  y = Softmax(s) }"
    assert "gradients" not in layers(tmp_path, text)[1]
    assert 'skipped 1: gradients of "Softmax" layers' in layers(tmp_path, text, "--training")[1]


@pytest.mark.parametrize(
    ("inputs", "node", "operation", "tensor", "shape"),
    [
        ("[2,3,10] x, float[4,3,4] w", 'Conv <auto_pad = "SAME_LOWER"> (x, w)', "conv2d", "y", [2, 4, 1, 10]),
        (
            "[2,3,5,5] x, float[3,4,3,3] w",
            "ConvTranspose <strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 0]> (x, w)",
            "conv2d-dgrad",
            "dx",
            [2, 4, 10, 9],
        ),
        ("[2,7,3] x, float[3,4] w", "MatMul(x, w)", "matmul", "c", [1, 14, 4]),
        ("[2,7,3] x, float[2,3,4] w", "MatMul(x, w)", "matmul", "c", [2, 7, 4]),
        ("[2,7,3] x, float[7,3] w", "LayerNormalization <axis = 1> (x, w, w)", "layernorm", "y", [2, 21]),
        ("[2,7,3] x, float[3] w", "RMSNormalization(x, w)", "rmsnorm", "y", [14, 3]),
        ("[2,6,3] x, float[6] w", "InstanceNormalization(x, w, w)", "groupnorm", "mean", [2, 6]),
        ("[2,7,3] x", "LogSoftmax(x)", "softmax", "y", [14, 3]),
        ("[2,4,5,8] x, float[2,2,6,8] w", "Attention(x, w, w)", "attention", "k", [2, 6, 2, 8]),
    ],
)
def test_each_kind_of_layer(tmp_path, inputs, node, operation, tensor, shape):
    [case], _ = layers(tmp_path, f"net (float{inputs}) => (float[] y) {{ y = {node} }}")
    assert (case["operation"], shapes(case)[tensor]) == (operation, shape)


def test_an_exported_transformers_spelled_layers_and_computed_shapes(tmp_path):
    text = """
    net (float[b, s, 8] x) => (float[] y) <float[8] g = {1, 1, 1, 1, 1, 1, 1, 1}, float two = {2},
      float eps = {0.001}, int64 zero = {0}, int64[3] rest = {-1, 2, 4},
      float[8, 8] w = ["location": "absent"]> {
        mean = ReduceMean <axes = [-1]> (x)  d = Sub(x, mean)  p = Pow(d, two)
        v = ReduceMean <axes = [-1]> (p)
        e = Add(v, eps)  r = Sqrt(e)  n = Div(d, r)  scaled = Mul(n, g)  h = Add(scaled, g)
        q = MatMul(h, w)  biased = Add(g, q)
        p2 = Mul(biased, biased)  v2 = ReduceMean <axes = [2]> (p2)  e2 = Add(v2, eps)  r2 = Sqrt(e2)
        inverse = Reciprocal(r2)  n2 = Mul(biased, inverse)  h2 = Mul(g, n2)
        sizes = Shape(h2)  first = Gather(sizes, zero)  one = Unsqueeze <axes = [0]> (first)
        to = Concat <axis = 0> (one, rest)  heads = Reshape(h2, to)
        y = Softmax <axis = 3> (heads)
    }"""
    (tmp_path / "old.onnxtxt").write_text(HEADER.replace("23", "11") + text)
    done = nnbench("list", "--json", "--cases", "old.onnxtxt", "--dim", "b=3", "s=5")
    assert "skipped" not in done.stderr
    norm, product, rms, softmax = json.loads(done.stdout)["cases"]
    assert (norm["operation"], norm["parameters"]["eps"], "beta" in shapes(norm)) == (
        "layernorm",
        "0.001",
        True,
    )
    assert (shapes(product)["c"], product["parameters"]["bias"]) == ([1, 15, 8], "1")
    assert (rms["operation"], shapes(softmax)["y"]) == ("rmsnorm", [30, 4])


@pytest.mark.parametrize(
    ("name", "content", "words", "cause"),
    [
        ("a.onnxtxt", HEADER + NET, [], '{"batch"} have no size'),
        ("a.onnxtxt", HEADER + NET, ["--dim", "batch=1", "bach=2"], 'no model has a symbolic axis "bach"'),
        ("a.onnxtxt", HEADER + NET[:150], [], "a.onnxtxt: it is not ONNX text"),
        ("a.ONNX", "op,count\nsgd,4\n", [], "a.ONNX: it is not an ONNX model"),
        ("a.csv", "op,count,repeats\nsgd,4,0\n", [], "a.csv:2"),
    ],
)
def test_bad_input_is_refused(tmp_path, name, content, words, cause):
    (tmp_path / name).write_text(content)
    done = nnbench("list", "--cases", name, *words)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_total_is_each_layers_best_time_by_its_repeats(tmp_path):
    (tmp_path / "<b>.csv").write_text("op,count,Repeats\nsgd,4000,3\nsgd,9000,\nsgd,4000,2\n")
    done = nnbench("--cases", "<b>.csv", "<b>.csv", "--dtype", "f32", "--out", "out")
    assert done.returncode == 0, done.stderr
    with (tmp_path / "out" / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["repeats"] for row in rows] == ["5", "1"]
    [line] = [line for line in done.stdout.splitlines() if line.startswith("<b> f32")]
    count, time, unit = line.split()[2:5]
    total_us = sum(int(row["repeats"]) * float(row["time_us"]) for row in rows)
    assert (count, float(time) * {"µs": 1, "ms": 1e3}[unit]) == ("6", pytest.approx(total_us, rel=0.01))
    assert "&lt;b&gt; f32" in (tmp_path / "out" / "report.html").read_text()
    assert r"\<b\> f32" in (tmp_path / "out" / "summary.md").read_text()
