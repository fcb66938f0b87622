"""`run` and `verify`. They turn keywords into the command's options, and its events into results."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from nnbench._command import events_of
from nnbench._errors import RequestError, VerificationError
from nnbench._files import write_declared
from nnbench._kernel import Kernel
from nnbench._models import ModelCases
from nnbench._operation import Operation
from nnbench._results import Results, read_rows

# A function, or the path of a manifest or of a Python file.
KernelSource = Kernel[..., Any] | str | os.PathLike[str]
# A text for `--case`, a file, or a model's layers.
CaseSource = str | os.PathLike[str] | ModelCases
Cases = CaseSource | Iterable[CaseSource] | None

MOST_DIAGNOSES = 3


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return (
        list(value)
        if isinstance(value, Iterable) and not isinstance(value, str | bytes | ModelCases)
        else [value]
    )


def as_options(keywords: Mapping[str, Any]) -> list[str]:
    words = []
    for keyword, value in keywords.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, bool):
            words += [flag] if value else []
        else:
            words += [word for item in listed(value) for word in as_words(flag, str(item))]
    return words


def as_words(flag: str, value: str) -> list[str]:
    """After `=`, a value cannot be taken for an option."""
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


@contextlib.contextmanager
def progress_line(is_shown: bool) -> Iterator[Any]:
    """Each line replaces the last, which a notebook understands too."""
    width = 0

    def show(text: str) -> None:
        nonlocal width
        if is_shown and (text or width):
            print(f"\r{text:{width}.78}", end="" if text else "\r", file=sys.stderr, flush=True)
            width = min(len(text), 78)

    try:
        yield show
    finally:
        show("")


def follow(arguments: list[str], folder: Path, out: Path, progress: bool) -> tuple[Results, list[str]]:
    """Also gives the text of each case on which some kernel failed. `folder` has the files that we wrote."""
    texts: list[str] = []
    failed: list[str] = []
    last: dict[str, Any] = {}
    with progress_line(progress) as show:
        for last in events_of([*arguments, *as_words("--out", str(out))]):
            if last["event"] == "progress":
                show(f"[{last['number']}/{last['total']}] {last['text']}")
            elif last["event"] == "notice":
                show("")
                print("nnbench:", last["text"].replace(f"{folder}/", ""), file=sys.stderr)
            else:
                texts.append(last["text"])
                failed += [last["text"]] if last.get("has_failure") else []
    rows = read_rows(out / "results.csv") if last["is_written"] else []
    return Results(rows, exit_status=last["exit_status"], text="".join(texts), doubts=last["doubts"]), failed


def kernel_options(sources: list[KernelSource], operations: list[Any], folder: Path) -> dict[str, Any]:
    """Functions, and the operations that they name, are written to files in the folder."""
    functions = [source for source in sources if isinstance(source, Kernel)]
    own = [
        each for each in (*operations, *(each.operation for each in functions)) if isinstance(each, Operation)
    ]
    kernel_files = [source for source in sources if not isinstance(source, Kernel)]
    operation_files = [each for each in operations if not isinstance(each, Operation)]
    if any(map(callable, kernel_files)):
        raise TypeError("a kernel needs the decorator @nnbench.kernel(OPERATION); an operation goes in op=")
    if any(map(callable, operation_files)):
        raise TypeError("op= takes files, and results of nnbench.operation(function, example_inputs)")
    if functions:
        write_declared(functions, folder / "kernels.py")
        kernel_files.append(folder / "kernels.py")
    if own:
        write_declared(list(dict.fromkeys(own)), folder / "operations.py")
        operation_files.append(folder / "operations.py")
    return {"op": operation_files, "kernel": kernel_files}


def case_options(cases: list[CaseSource], folder: Path) -> dict[str, Any]:
    """Models are written to files in the folder."""

    def is_file(case: object) -> bool:
        looks_like_path = "=" not in str(case) and not {".", "/"}.isdisjoint(str(case))
        return isinstance(case, os.PathLike) or os.path.isfile(str(case)) or looks_like_path

    models = [each for each in cases if isinstance(each, ModelCases)]
    others = [each for each in cases if not isinstance(each, ModelCases)]
    if len({model.training for model in models}) > 1:
        raise RequestError("one run takes models either with their gradients or without")
    if len({model.name for model in models}) < len(models):
        raise RequestError("two models have one name; give cases_of a name= for each")
    for model in models:
        model.save(folder / f"{model.name}.onnx")
    return {
        "case": [each for each in others if not is_file(each)],
        "cases": [*filter(is_file, others), *(folder / f"{model.name}.onnx" for model in models)],
        "training": any(model.training for model in models),
    }


def run_sources(
    sources: list[KernelSource],
    cases: Cases,
    out: str | os.PathLike[str] | None,
    progress: bool,
    options: dict[str, Any],
) -> tuple[Results, list[str]]:
    given = {"cases": cases} | {name: options.get(name) for name in ("case", "suite", "baseline", "versus")}
    lists = {name: listed(value) for name, value in given.items() if value is not None}
    # As from a glob that matched nothing. Other cases would run in their place, or a gate would be off.
    if empty := [name for name, values in lists.items() if not values]:
        raise RequestError(f"{empty[0]} is empty")
    cases = lists.pop("cases", None)
    options |= lists
    folder = Path(tempfile.mkdtemp(prefix="nnbench-"))
    failed: list[str] = []
    try:
        written = kernel_options(sources, listed(options.pop("op", None)), folder)
        written |= case_options(listed(cases), folder)
        results, failed = follow(as_options(written | options), folder, Path(out or folder / "out"), progress)
    finally:
        # The command that reproduces a failure names the files of the functions.
        shutil.rmtree(folder / "out" if failed and any(folder.glob("*.py")) else folder, ignore_errors=True)
    return results, failed


def run(
    kernels: KernelSource | Iterable[KernelSource] = (),
    *,
    cases: Cases = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Results:
    """Checks and times the kernels, beside the built-in ones. A failure is a result, and raises nothing.

    `cases` are as `--case` takes them, or files, or results of `cases_of`. With `out`, the reports are kept
    there. Other keywords are the command's options: `suite="edge"`, `dtype="bf16"`, `filter=["*/user.*"]`,
    `peer="torch"`, `hot=True`. `op` also takes results of `operation`.
    """
    return run_sources(listed(kernels), cases, out, progress, options)[0]


def verify(
    kernels: KernelSource | Iterable[KernelSource],
    *,
    cases: Cases = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **options: Any,
) -> Results:
    """Checks only these kernels, on the `edge` suite unless `cases` or `suite` says otherwise.

    Raises VerificationError, with the diagnosis, unless they pass. It takes the keywords of `run`.
    """
    __tracebackhide__ = True
    sources = listed(kernels)
    if not sources:
        raise RequestError("there is no kernel to verify")
    defaults = {"verify_only": True, "suite": "edge" if cases is None else None, "no_builtin": True}
    results, failed = run_sources(sources, cases, out, progress, defaults | options)
    if results.exit_status == 0:
        return results
    bad = [row for row in results if row["verdict"] not in ("pass", "unsupported")]
    lines = [f"{len(bad)} of {len(results)} results did not pass"] if bad else []
    lines += [*results.doubts, *(failed[:MOST_DIAGNOSES] or [results.text])]
    if len(failed) > MOST_DIAGNOSES:
        lines.append(
            f"{len(failed) - MOST_DIAGNOSES} more cases failed; the exception's `results` has them all"
        )
    raise VerificationError("\n".join(lines), results)
