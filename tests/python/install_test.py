"""`pip install`, into a new environment. NNBENCH_BUILD spares it the compiling."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
USERS_TEST = """
import nnbench, pytest

def make(rate):
    @nnbench.kernel("sgd", arrays="numpy")
    def step(w, g, lr):
        w -= rate * lr * g
    return step

def test_steps():
    nnbench.verify(make(1), cases="sgd count=9 dtype=f32")
    with pytest.raises(AssertionError, match="elements wrong"):
        nnbench.verify(make(2), cases="sgd count=9 dtype=f32", shrink=0)
"""


def test_a_wheel_from_a_git_url_brings_the_command_and_verify(tmp_path):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("NNBENCH_PYTHON", "PYTHONPATH")
    }
    # The other tests put the build's command first.
    environment["PATH"] = os.defpath

    def run(*words, folder=tmp_path):
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    # A repository of its own, so that uncommitted changes are tested too.
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=lambda folder, _: ["build", ".git"] * (folder == str(ROOT))
    )
    run("git", "init", "--quiet", folder=source)
    run("git", "add", ".", folder=source)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "commit",
        "-qm",
        "test",
        folder=source,
    )
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "wheels", f"git+{source.as_uri()}")
    shutil.rmtree(source)

    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
    run(*pip, "install", "--no-compile", *tmp_path.glob("wheels/nnbench-*-abi3-*.whl"), "pytest")
    case = "conv2d n=1 c=2 k=2 size=4 filter=3 dtype=f32 layout=last"
    assert " pass" in run(
        "venv/bin/nnbench", "--filter", "conv*/vulkan.direct", "--case", case, "--verify-only"
    )
    (tmp_path / "users_test.py").write_text(USERS_TEST)
    assert "1 passed" in run("venv/bin/pytest", "users_test.py")
    assert list(tmp_path.glob("venv/lib/*/site-packages/nnbench/py.typed"))
