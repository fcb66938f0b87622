"""`nnbench --kernel FILE.py`, with NumPy."""

import shlex

import pytest

CASE = ["--case", "layernorm-swish rows=3 cols=33 dtype=f32"]
NORM = """
import ctypes, os, queue, sys, threading, time
import numpy

def norm(x, gamma, beta, eps):
    x = x.astype(float)
    mean, rstd = x.mean(1, keepdims=True), (x.var(1, keepdims=True) + eps) ** -0.5
    z = (x - mean) * rstd * gamma + beta
    found = {"y": z * numpy.exp(-numpy.logaddexp(0, -z)), "mean": mean, "rstd": rstd}
    return {name: value.astype("f4") for name, value in found.items()}

def kernel(**keys):
    return nnbench.kernel("layernorm-swish", arrays="numpy", dtypes=["f32"], **keys)
"""


def test_right_functions_pass_and_are_timed(command):
    run = command.on_source(
        NORM
        + """
kernel(name="returns")(norm)

@kernel(tune={"PARTS": [1, 2.5], "MODE": ["a"]}, workspace="4 * rows", when="PARTS > 0")
def writes(x, gamma, beta, eps, y, mean, rstd, PARTS, MODE, workspace, rows, layout):
    assert PARTS in (1, 2.5) and MODE == "a" and workspace.nbytes == 4 * rows == 12
    found = norm(x, gamma, beta, eps)
    y[...], mean[...], rstd[...] = found["y"], found["mean"][:, 0], found["rstd"][:, 0]

@kernel(tensor={"x": {"order": [1, 0]}})
def transposed(x, **rest):
    assert x.strides == (4, 12)
    return norm(x, rest["gamma"], rest["beta"], rest["eps"])

@kernel()
def noisy(x, gamma, beta, eps):
    os.write(1, bytes(9))
    assert sys.stdin.read() == ""
    return norm(x, gamma, beta, eps)

print("said at import")
""",
        *CASE,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    results = command.by_kernel()
    assert set(results) == {
        "returns",
        "transposed",
        "noisy",
        "writes.MODE=a.PARTS=1",
        "writes.MODE=a.PARTS=2.5",
    }
    for result in results.values():
        assert (result["verdict"], result["timing_method"]) == ("pass", "host clock")
        assert "timed-output" in result["checks"]
    assert "said at import" in run.stderr and "said at import" not in run.stdout


def test_each_fault_gets_its_verdict_and_spares_the_other_kernels(command):
    run = command.on_source(
        NORM
        + """
def changed(name, change):
    kernel(name=name)(lambda x, gamma, beta, eps: change(norm(x, gamma, beta, eps)))

changed("right", lambda found: found)
changed("scaled", lambda found: found | {"y": found["y"] * 1.01})
changed("shape", lambda found: found | {"y": found["y"].T})
changed("dtype", lambda found: found | {"y": found["y"].astype(float)})
changed("nothing", lambda found: None)
changed("extra", lambda found: found | {"z": found["y"]})
changed("raises", lambda found: found["absent"])
changed("exits", lambda found: sys.exit(0))
changed("ends", lambda found: os._exit(0))
changed("segfaults", lambda found: ctypes.string_at(0))

@kernel()
def declines():
    raise NotImplementedError("odd widths")

@kernel()
def stray(x, gamma, beta, eps):
    ctypes.memset(x.ctypes.data + x.nbytes, 0, 4)
    return norm(x, gamma, beta, eps)

jobs = queue.SimpleQueue()

def work():
    while True:
        outputs, arguments = jobs.get()
        for name, value in norm(*arguments).items():
            outputs[name][...] = value.reshape(outputs[name].shape)

threading.Thread(target=work, daemon=True).start()

@kernel()
def defers(x, gamma, beta, eps, y, mean, rstd):
    jobs.put(({"y": y, "mean": mean, "rstd": rstd}, (x, gamma, beta, eps)))

answers = {}

@kernel()
def replays(x, gamma, beta, eps):
    key = (x.view("u4") >> 20 & 0x7ff).tobytes()
    if key not in answers:
        answers[key] = norm(x, gamma, beta, eps)
    return {name: value.copy() for name, value in answers[key].items()}
""",
        *CASE,
        "--allow",
        "*/user.declines",
    )
    assert run.returncode == 1, run.stdout + run.stderr
    results = command.by_kernel()
    expected = {
        "right": ("pass", ""),
        "scaled": ("fail", "wrong in y"),
        "shape": ("fail", "y with shape [33, 3], and not [3, 33]"),
        "dtype": ("fail", "y with dtype float64, and not float32"),
        "nothing": ("fail", "neither takes nor returns y"),
        "extra": ("fail", "'z', which is no output"),
        "raises": ("crash", "KeyError: 'absent'"),
        "exits": ("crash", "SystemExit"),
        "ends": ("crash", "exited with status 0"),
        "segfaults": ("crash", "signal 11"),
        "declines": ("unsupported", "odd widths"),
        "stray": ("fail", "memory check"),
        "defers": ("fail", "wrong in"),
        "replays": ("fail", "timed-output"),
    }
    assert results.keys() == expected.keys()
    for name, (verdict, reason) in expected.items():
        assert results[name]["verdict"] == verdict and reason in results[name]["reason"], results[name]
    assert 'found["absent"]' in results["raises"]["failure"]["traceback"]
    assert 'found["absent"]' in run.stdout
    assert command(*shlex.split(results["scaled"]["failure"]["reproduce"])[1:]).returncode == 1


def test_work_that_is_put_off_is_timed_and_the_first_call_is_not(command):
    run = command.on_source(
        NORM
        + """
calls = []

@kernel()
def compiles(x, gamma, beta, eps):
    time.sleep(0 if calls else 1.5)
    calls.append(1)
    return norm(x, gamma, beta, eps)

@kernel()
def hangs(x, gamma, beta, eps, ran=[]):
    time.sleep(100 if ran else 0)
    ran.append(1)
    return norm(x, gamma, beta, eps)

@kernel()
def lazy(x, gamma, beta, eps):
    class Lazy:
        def __array__(self, dtype=None, copy=None):
            time.sleep(0.01)
            return norm(x, gamma, beta, eps)["y"]

    return norm(x, gamma, beta, eps) | {"y": Lazy()}
""",
        *CASE,
        "--timeout",
        "1",
    )
    results = command.by_kernel()
    assert [results[name]["verdict"] for name in ("compiles", "hangs", "lazy")] == [
        "pass",
        "timeout",
        "pass",
    ], run
    assert results["compiles"]["timing"]["median_us"] < 10_000 < results["lazy"]["timing"]["median_us"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1\n1 / 0", "mine.py:3 in <module>: 1 / 0"),
        ("def broken(:", 'mine.py", line 2'),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("import os; os.abort()", "before it had imported"),
        ("", "no function under @nnbench.kernel"),
        (
            "nnbench.kernel('sgd', arrays='numpy')(lambda w, grad: 0)",
            "mine.py:2: sgd has no tensor or key 'grad'",
        ),
        ("nnbench.kernel('sgd', arrays='numpy', wen='1')(lambda w: 0)", "unknown key 'wen'"),
        ("nnbench.kernel('sdg', arrays='numpy')(lambda w: 0)", "sdg"),
        ("nnbench.kernel('sgd', arrays='jax')(lambda w: 0)", "the choices are torch, cupy, numpy"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(command, source, cause):
    run = command.on_source(source, "--case", "sgd count=4")
    assert run.returncode == 2
    assert cause in run.stderr


def test_only_python_kernels_need_an_interpreter(command):
    missing = {"NNBENCH_PYTHON": "/no/python"}
    assert command("list", "--case", "sgd count=4", environment=missing).returncode == 0
    run = command("--kernel", "mine.py", environment=missing)
    assert run.returncode == 2
    assert "cannot run /no/python" in run.stderr


def test_numpy_needs_no_driver(command):
    (command.folder / "mine.py").write_text("import nnbench\n" + NORM + "kernel()(norm)")
    no_vulkan = {"VK_DRIVER_FILES": "/no/driver.json", "VK_ADD_DRIVER_FILES": ""}
    run = command("--kernel", "mine.py", *CASE, environment=no_vulkan)
    assert run.returncode == 0, run.stderr
    assert [result["device"] for result in command.results()] == ["host CPU"]
