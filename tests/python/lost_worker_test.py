"""What a worker had found, or how it ended, is not lost with it."""

PAIR = """
import os, pathlib, signal
import numpy

def is_first(event):
    was_first = not os.path.exists(event)
    pathlib.Path(event).touch()
    return was_first

def step(w, g, lr, decay, grad_scale):
    w -= lr * (g * numpy.float32(grad_scale) + numpy.float32(decay) * w)

kernel = nnbench.kernel("sgd", arrays="numpy", dtypes=["f32"])
"""
LEAVES_DAMAGE = """
import atexit

@kernel
def leaves_damage(w, g, lr, decay, grad_scale):
    if is_first("damage"):
        atexit.register(os.abort)
    step(w, g, lr, decay, grad_scale)
"""
CASE = ["--case", "sgd count=100 dtype=f32", "--verify-only"]


def test_a_failure_that_does_not_recur_outlives_another_kernels_crash(command):
    run = command.on_source(
        PAIR
        + """
@kernel
def crashes(w, g, lr, decay, grad_scale):
    if not is_first("crashes"):
        os.abort()
    step(w, g, lr, decay, grad_scale)

@kernel
def racy(w, g, lr, decay, grad_scale):
    step(w, g, lr, decay, grad_scale)
    w += is_first("racy")
""",
        *CASE,
        "--allow",
        "*/user.crashes",
    )
    verdicts = {name: result["verdict"] for name, result in command.by_kernel().items()}
    assert verdicts == {"crashes": "crash", "racy": "fail"}
    assert run.returncode == 1


def test_a_worker_that_was_killed_once_is_on_record(command):
    run = command.on_source(
        PAIR
        + """
@kernel
def killed(w, g, lr, decay, grad_scale):
    if is_first("killed"):
        os.kill(os.getpid(), signal.SIGKILL)
    step(w, g, lr, decay, grad_scale)
""",
        *CASE,
    )
    assert run.returncode == 0, run.stderr
    assert "signal 9" in command.by_kernel()["killed"]["lost_worker"]["cause"]
    assert "no kernel was blamed" in (command.folder / "nnbench-results/summary.md").read_text()


def test_a_worker_that_crashes_as_it_exits_is_a_doubt(command):
    run = command.on_source(PAIR + LEAVES_DAMAGE, *CASE)
    assert run.returncode == 2, run.stderr
    assert "signal 6" in command.by_kernel()["leaves_damage"]["lost_worker"]["cause"]


def test_a_crash_on_exit_outlives_the_restart_after_a_stray_write(command):
    run = command.on_source(
        PAIR
        + LEAVES_DAMAGE
        + """
@kernel
def overwrites(w, g, lr, decay, grad_scale):
    step(w, g, lr, decay, grad_scale)
    g += 1
""",
        *CASE,
        "--allow",
        "*/user.overwrites",
    )
    results = command.by_kernel()
    assert results["overwrites"]["failure"]["check"] == "memory"
    assert results["leaves_damage"]["lost_worker"]["is_suspect"]
    assert run.returncode == 2, run.stderr


def test_a_signal_to_the_whole_group_casts_no_doubt_on_an_exiting_worker(command):
    command.on_source(
        PAIR
        + """
import atexit, time

@kernel
def right(w, g, lr, decay, grad_scale):
    if is_first("signal"):
        atexit.register(os.kill, os.getpid(), signal.SIGTERM)
        atexit.register(time.sleep, 0.2)
        atexit.register(os.kill, os.getppid(), signal.SIGTERM)
    step(w, g, lr, decay, grad_scale)
""",
        *CASE,
    )
    result = command.by_kernel()["right"]
    assert result["verdict"] == "pass"
    assert "lost_worker" not in result
