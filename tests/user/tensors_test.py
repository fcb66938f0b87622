"""Kernels that hold their tensors otherwise than the case does. Each is a starter with a few edits."""

import json
import os
import shlex
import subprocess

import pytest

SGD = "sgd count=301 lr=0.1 decay=0.1"
CONV = "conv2d n=2 c=3 k=5 size=6x7 filter=3x2 pad=1 dtype=f32 layout=first"
NORM = "layernorm-swish rows=5 cols=37 dtype=f32"
STRIDED_NORM = {
    "x[row * size + i]": "x[row * s.x0 + i * s.x1]",
    "y[row * size + i]": "y[row * s.y0 + i * s.y1]",
    "gamma[i]": "gamma[i * s.gamma0]",
    "beta[i]": "beta[i * s.beta0]",
    "mean[row]": "mean[row * s.mean0]",
    "rstd[row]": "rstd[row * s.rstd0]",
    "float eps;": "float eps; uint x0, x1, y0, y1, gamma0, beta0, mean0, rstd0;",
    '"f32:eps"': '"f32:eps", "x_stride_0", "x_stride_1", "y_stride_0", "y_stride_1", "gamma_stride_0", '
    '"beta_stride_0", "mean_stride_0", "rstd_stride_0"',
    "accumulate =": "views = true\naccumulate =",
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nnbench(*words):
    return subprocess.run(
        [os.environ["NNBENCH_PROGRAM"], *words], capture_output=True, text=True, check=False
    )


def write_kernel(folder, operation, edits, tables=""):
    assert nnbench("new", operation, "mine").returncode == 0
    files = {path: path.read_text() for path in (folder / "mine.slang", folder / "mine.toml")}
    for old, new in edits.items():
        assert any(old in text for text in files.values()), old
        files = {path: text.replace(old, new) for path, text in files.items()}
    files[folder / "mine.toml"] += "\n" + tables
    for path, text in files.items():
        path.write_text(text)


def run(folder, *words, only="*/user.*"):
    done = nnbench(
        "--kernel", "mine.toml", "--device", "cpu", "--filter", only, "--shrink", "0", "--out", "out", *words
    )
    assert done.returncode in (0, 1), done.stderr
    results = json.loads((folder / "out" / "results.json").read_text())["results"]
    return done.returncode, {result["case"]["id"]: result for result in results}


def test_f16_gradients_with_f32_weights_pass_and_are_timed(tmp_path):
    write_kernel(
        tmp_path, "sgd", {" StructuredBuffer<T> g": " StructuredBuffer<half> g"}, '[tensor.g]\ndtype = "f16"'
    )
    status, results = run(tmp_path, "--case", f"{SGD} name=one dtype=f32")
    assert (status, list(results)) == (0, ["sgd/one/f32+g-f16"])
    assert results["sgd/one/f32+g-f16"]["case"]["bytes"] == 301 * (4 + 4 + 2)
    assert results["sgd/one/f32+g-f16"]["timing"]["median_us"] > 0


@pytest.mark.parametrize(("order", "status"), [("[2, 3, 1, 0]", 0), ("[2, 3, 0, 1]", 1)])
def test_filters_in_another_axis_order(tmp_path, order, status):
    edits = {"w[index(filter, channel, channels, tap, taps)]": "w[(tap * channels + channel) * s.k + filter]"}
    write_kernel(tmp_path, "conv2d", edits, f"[tensor.w]\norder = {order}")
    assert run(tmp_path, "--case", CONV)[0] == status


@pytest.mark.parametrize("view", ["padded", "offset", "permuted"])
def test_a_kernel_that_follows_strides_passes_each_view(tmp_path, view):
    write_kernel(tmp_path, "layernorm-swish", STRIDED_NORM)
    status, results = run(tmp_path, "--case", f"{NORM} name=one view={view}")
    assert (status, results[f"layernorm-swish/one/f32+{view}"]["verdict"]) == (0, "pass")


def test_edge_fails_a_kernel_that_says_views_and_ignores_strides(tmp_path):
    write_kernel(tmp_path, "layernorm-swish", {"accumulate =": "views = true\naccumulate ="})
    status, results = run(tmp_path, "--suite", "edge", "--verify-only", only="*/width-*/user.*")
    failed = {name: result for name, result in results.items() if result["verdict"] == "fail"}
    assert status == 1
    assert {name.rpartition("+")[2] for name in failed} == {"padded", "offset", "permuted"}
    assert nnbench(*shlex.split(next(iter(failed.values()))["failure"]["reproduce"])[1:]).returncode == 1


@pytest.mark.parametrize(
    ("view", "right", "wrong"),
    [
        ("permuted", "beta[i * s.beta0]", "beta[i * s.gamma0]"),
        ("permuted", "rstd[row * s.rstd0]", "rstd[row * s.mean0]"),
        ("padded", "y[row * s.y0", "y[row * s.x0"),
    ],
)
def test_one_tensors_stride_does_not_serve_another(tmp_path, view, right, wrong):
    write_kernel(tmp_path, "layernorm-swish", STRIDED_NORM | {right: wrong})
    assert run(tmp_path, "--case", f"{NORM} view={view}", "--verify-only")[0] == 1


@pytest.mark.parametrize(
    ("when", "view", "shortcut"),
    [
        ("y_stride_0 == x_stride_0", "padded", ("y[row * s.y0", "y[row * s.x0")),
        ("y_stride_1 == 1", "permuted", ("i * s.y1", "i")),
        ("y_stride_1 == 1 && gamma_stride_0 == 1", "permuted", ("i * s.gamma0", "i")),
    ],
)
def test_a_when_on_some_strides_leaves_the_others_to_be_tried(tmp_path, monkeypatch, when, view, shortcut):
    edits = STRIDED_NORM | dict([shortcut]) | {'when = "': f'when = "{when} && '}
    for name, more, verdict in (
        ("right", {}, "pass"),
        ("wrong", {"row * s.x0 + i * s.x1": "row * size + i"}, "fail"),
    ):
        folder = tmp_path / name
        folder.mkdir()
        monkeypatch.chdir(folder)
        write_kernel(folder, "layernorm-swish", edits | more)
        _, results = run(folder, "--case", f"{NORM} view={view}", "--verify-only")
        assert [result["verdict"] for result in results.values()] == [verdict]


def test_a_shader_in_f32_may_hold_one_tensor_in_bf16(tmp_path):
    edits = {" StructuredBuffer<T> g": " StructuredBuffer<bfloat16> g"}
    write_kernel(tmp_path, "sgd", edits, '[tensor.g]\ndtype = "bf16"')
    status, results = run(tmp_path, "--case", f"{SGD} name=one dtype=f32", "--verify-only")
    assert (status, results["sgd/one/f32+g-bf16"]["verdict"]) == (0, "pass")


def test_statistics_in_f16_are_not_given_values_past_its_range(tmp_path):
    edits = {"StructuredBuffer<float> rstd": "StructuredBuffer<half> rstd"}
    write_kernel(tmp_path, "layernorm-backward", edits, '[tensor.rstd]\ndtype = "f16"')
    _, results = run(
        tmp_path, "--case", "layernorm-backward rows=15 cols=3 eps=1e-12 dtype=f32", "--verify-only"
    )
    assert [result["verdict"] for result in results.values()] == ["pass"]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ('[tensor.z]\ndtype = "f16"', "conv2d has no tensor 'z'"),
        ('[tensor.w]\ndtype = "f12"', "f12"),
        ("[tensor.w]\norder = [0, 1, 2]", "must list each axis of w once"),
        ("[tensor.w]\norder = [0, 1, 1, 3]", "must list each axis of w once"),
        ("[tensor.w]\nshape = [1]", "unknown key 'shape'"),
        ("[[tensor]]\norder = [0]", "write [tensor.NAME]"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, tables, cause):
    write_kernel(tmp_path, "conv2d", {}, tables)
    done = nnbench("--kernel", "mine.toml", "--case", CONV)
    assert done.returncode == 2
    assert "mine.toml:" in done.stderr
    assert cause in done.stderr
