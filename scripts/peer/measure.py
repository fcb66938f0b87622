"""Times PyTorch on a list of cases, and writes nnbench's results.json."""

import json
import multiprocessing
import os
import shlex
import sys
from concurrent.futures import ProcessPoolExecutor, wait
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import torch

from peer.cases import Case, RequestError
from peer.operations import Tensors, make_work
from peer.stopwatch import TARGET_WIDTH, TIME_LIMIT_SECONDS, Stopwatch

DTYPES = {"f16": torch.float16, "f32": torch.float32}


def open_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise RequestError(f"PyTorch cannot use the device {name}: {error}") from error
    if device.type == "cuda":
        # The default stream cannot be captured, and autograd stays on the stream of the first run.
        torch.cuda.set_stream(torch.cuda.Stream(device))
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    return device


def describe(device: torch.device) -> dict[str, Any]:
    drivers = {"torch": torch.__version__}
    if device.type != "cuda":
        return {"name": f"PyTorch's {device.type}", "is_cpu": True, "drivers": drivers}
    properties = torch.cuda.get_device_properties(device)
    return {"name": properties.name, "uuid": str(properties.uuid).replace("-", ""), "drivers": drivers}


def random_inputs(case: Case, device: torch.device) -> Tensors:
    torch.manual_seed(0)
    given = {
        spec.name: torch.empty(spec.shape, dtype=DTYPES[spec.dtype], device=device).uniform_(-1, 1)
        for spec in case.tensors
        if spec.role != "output"
    }
    if case.operation == "adam":
        given["v"].abs_()
    if case.operation.startswith("mlp"):
        # Keeps the activations from growing layer by layer.
        given["w"] *= (6 / case.size("width")) ** 0.5
    return given


def compile_case(case: Case, device_name: str) -> None:
    make_work(case, random_inputs(case, open_device(device_name))).runner("compile")()


def fill_compile_cache(cases: list[Case], device_name: str, jobs: int) -> None:
    """A case that fails here is compiled again when it is timed, which reports the cause."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, initializer=keep_no_tuning) as pool:
        wait([pool.submit(compile_case, case, device_name) for case in cases])
    keep_no_tuning()


def keep_no_tuning() -> None:
    """The compile workers disturb each other on the device, so their choices of block size are not kept."""
    from torch._inductor import config

    config.autotune_local_cache = False


def time_case(case: Case, mode: str, device: torch.device, stopwatch: Stopwatch) -> dict[str, Any]:
    try:
        work = make_work(case, random_inputs(case, device))
        note = "fused=True" if mode == "eager" and work.fused else ""
        return {"verdict": "pass", "note": note, "timing": stopwatch.measure(work.runner(mode))}
    except Exception as error:  # One case must not end the sweep, and PyTorch's errors have no common base.
        is_refusal = isinstance(error, NotImplementedError | torch.OutOfMemoryError)
        reason = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        return {"verdict": "unsupported" if is_refusal else "crash", "reason": reason}


def save(folder: Path, results: dict[str, Any]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"results.json.{os.getpid()}.partial"
        partial.write_text(json.dumps(results, indent=1) + "\n")
        partial.replace(folder / "results.json")
    except OSError as error:
        raise RequestError(f"cannot write to {folder}: {error.strerror}") from error


def refuse_other_results(folder: Path) -> None:
    """Only this script's own earlier times may be replaced."""
    stored = folder / "results.json"
    if not stored.exists():
        return
    try:
        document = json.loads(stored.read_text())
        is_ours = "nnbench_version" not in document and document["format"] == "nnbench-results"
    except (OSError, ValueError, KeyError, TypeError):
        is_ours = False
    if not is_ours:
        raise RequestError(f"this would overwrite {stored}, which is not PyTorch's times; give another --out")


def measure(
    cases: list[Case], modes: list[str], device_name: str, cold_cache: bool, jobs: int, out: Path
) -> None:
    refuse_other_results(out)
    device = open_device(device_name)
    stopwatch = Stopwatch(device, cold_cache)
    record = describe(device)
    results: list[dict[str, Any]] = []
    document = {
        "format": "nnbench-results",
        "format_version": 1,
        "date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "command": shlex.join(sys.argv),
        "method": {
            "cold_cache": cold_cache,
            "target_width": TARGET_WIDTH,
            "time_limit_seconds": TIME_LIMIT_SECONDS,
        },
        "complete": False,
        "devices": [record],
        "results": results,
    }
    peer = {
        "device": record["name"],
        "is_peer": True,
        "timed_outside": True,
        "promise": {"deterministic": False},
    }
    save(out, document)
    for mode in modes:
        if mode == "compile" and min(jobs, len(cases)) > 1:
            fill_compile_cache(cases, device_name, jobs)
        for case in cases:
            outcome = time_case(case, mode, device, stopwatch)
            results.append({"case": case.record, "kernel": f"torch.{mode}"} | peer | outcome)
            save(out, document)
            detail = f"{outcome['timing']['median_us']:.1f} us" if "timing" in outcome else outcome["reason"]
            print(f"{case.id}/torch.{mode}  {outcome['verdict']}  {detail}", flush=True)
    save(out, document | {"complete": True})
    if not any("timing" in result for result in results):
        raise RequestError("nothing was timed")
