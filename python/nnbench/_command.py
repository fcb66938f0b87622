"""Runs the nnbench command, so that no driver, device context or crash enters the caller's process."""

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from nnbench._errors import RequestError


def find_command() -> str:
    """A wheel has its own. The package of a checkout or of an installed folder takes the one on PATH."""
    own = Path(__file__).parent / "bin/nnbench"
    found = str(own) if own.is_file() else shutil.which("nnbench")
    if found is None:
        raise RequestError("the nnbench command is not on PATH, and this package does not come from a wheel")
    return found


def command_environment() -> dict[str, str]:
    """NVIDIA's wheels, which PyTorch brings, serve the command too, so a worker loads one cuDNN."""
    wheels = importlib.util.find_spec("nvidia")
    roots = wheels.submodule_search_locations or [] if wheels else []
    folders = [str(folder) for root in roots for folder in sorted(Path(root).glob("*/lib"))]
    search_path = os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders]))
    return dict(os.environ) | ({"LD_LIBRARY_PATH": search_path} if folders else {})


def forward(stream: IO[str], lines: list[str]) -> None:
    """Through `sys.stderr`, which is where a notebook and pytest look."""
    for line in stream:
        lines[:] = [*lines[-20:], line]
        sys.stderr.write(line)


def output_of(arguments: list[str]) -> str:
    done = subprocess.run(
        [find_command(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=command_environment(),
        encoding="utf-8",
        errors="backslashreplace",
    )
    if done.returncode != 0:
        raise RequestError(done.stderr.strip())
    sys.stderr.write(done.stderr)
    return done.stdout


def events_of(arguments: list[str]) -> Iterator[dict[str, Any]]:
    """The last is `finished`. Raises RequestError in its place."""
    process = subprocess.Popen(
        [find_command(), "--events", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="backslashreplace",
        env=command_environment() | {"NNBENCH_PYTHON": sys.executable},
    )
    assert process.stdout is not None
    last_lines: list[str] = []
    forwarder = threading.Thread(target=forward, args=(process.stderr, last_lines), daemon=True)
    forwarder.start()
    event: dict[str, Any] = {}
    try:
        for line in process.stdout:
            event = json.loads(line)
            yield event
    except BaseException:
        # It then writes the results that it has, and ends its workers.
        process.send_signal(signal.SIGINT)
        raise
    finally:
        process.stdout.close()
        process.wait()
        forwarder.join(5)
    if event.get("event") == "error":
        raise RequestError(event["text"])
    if event.get("event") != "finished":
        raise RequestError("".join(last_lines).strip() or f"nnbench ended with status {process.returncode}")
