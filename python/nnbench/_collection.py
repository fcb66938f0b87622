"""How `--kernel` and `--op` learn what a file declares."""

import inspect
from typing import Any, NamedTuple

# The list that they put among a file's globals before they run the file.
COLLECTED = "__nnbench_declared__"


class Caller(NamedTuple):
    #: FILE:LINE
    origin: str
    #: The list of the module that is being run, which need not be the caller's own.
    collected: list[Any]


def find_caller() -> Caller:
    """Of the function that calls this."""
    callers = inspect.stack(0)[2:]
    running_module = next((caller.frame.f_globals for caller in callers if caller.function == "<module>"), {})
    return Caller(f"{callers[0].filename}:{callers[0].lineno}", running_module.get(COLLECTED, []))
