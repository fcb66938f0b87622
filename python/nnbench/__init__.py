"""Checks and times Triton, PyTorch, CuPy and NumPy kernels, as the nnbench command does any other.

@nnbench.kernel("rmsnorm", arrays="torch")
def mine(x, gamma, eps): ...

nnbench.verify(mine, suite="edge")
"""

from nnbench._errors import RequestError, VerificationError
from nnbench._kernel import Kernel, kernel
from nnbench._models import ModelCases, cases_of
from nnbench._operation import Operation, operation
from nnbench._results import Results
from nnbench._run import run, verify

__all__ = [
    "Kernel",
    "ModelCases",
    "Operation",
    "RequestError",
    "Results",
    "VerificationError",
    "cases_of",
    "kernel",
    "operation",
    "run",
    "verify",
]
