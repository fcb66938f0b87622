"""Cases as `nnbench list --json` and `--dump` describe them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class RequestError(Exception):
    """The request cannot be carried out. The exit status is 2."""


@dataclass(frozen=True)
class TensorSpec:
    name: str
    role: str
    dtype: str
    shape: list[int]


@dataclass(frozen=True)
class Case:
    id: str
    operation: str
    layout: str
    parameters: dict[str, str]
    values: dict[str, float]
    tensors: list[TensorSpec]
    record: dict[str, Any]  # What results.json keeps of it.

    def size(self, key: str) -> int:
        return int(self.values[key])


RECORD_KEYS = ("id", "operation", "name", "dtype", "layout", "parameters", "flops", "bytes", "is_matrix_work")


def read_cases(path: Path) -> list[Case]:
    """Reads a listing, or the one case of a dump."""
    try:
        document = json.loads(path.read_bytes())
        return [
            Case(
                entry["id"],
                entry["operation"],
                entry["layout"],
                entry["parameters"],
                entry["values"],
                [
                    TensorSpec(one["name"], one["role"], one["dtype"], one["shape"])
                    for one in entry["tensors"]
                ],
                {key: entry[key] for key in RECORD_KEYS},
            )
            for entry in document.get("cases", [document])
        ]
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RequestError(f"{path} is not what `nnbench list --json` writes: {error!r}") from error
