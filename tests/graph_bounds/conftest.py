import ast
import os
import subprocess
from dataclasses import dataclass

import numpy as np
import onnx
import onnx.parser
import pytest


class Refused(Exception):
    pass


@dataclass
class Solution:
    values: list
    bounds: list
    facts: dict

    def ratios(self, outputs):
        """Each element's error as a share of its bound, for the first output."""
        with np.errstate(all="ignore"):
            found = np.asarray(outputs, np.float64).reshape(self.values[0].shape)
            errors = np.where(found == self.values[0], 0, np.abs(found - self.values[0])).ravel()
            for position, value in self.facts["alternatives"][0]:
                errors[position] = min(errors[position], abs(found.flat[position] - float(value)))
            return np.where(errors == 0, 0, np.nan_to_num(errors / self.bounds[0].ravel(), nan=np.inf))


class Graphs:
    """The client of graph_bounds.cpp."""

    Refused = Refused

    def __init__(self, process, folder):
        self.process = process
        self.folder = folder
        self.operators = ast.literal_eval(process.stdout.readline())

    def solve_file(self, path, dtype="f32", accumulate="f32", intermediates="f32"):
        print(path, dtype, accumulate, intermediates, file=self.process.stdin, flush=True)
        facts = ast.literal_eval(self.process.stdout.readline())
        if isinstance(facts, str):
            raise Refused(facts)

        def arrays(kind, element):
            shapes = enumerate(facts["shapes"])
            return [np.fromfile(f"{path}.{at}.{kind}", element).reshape(shape) for at, shape in shapes]

        return Solution(arrays("values", np.float64), arrays("bounds", np.float32), facts)

    def solve_model(self, model, *promise, **parts):
        onnx.save(model, self.folder / "model.onnx")
        return self.solve_file(self.folder / "model.onnx", *promise, **parts)

    def solve_text(self, text, *promise, opset=23, **parts):
        path = self.folder / "model.onnxtxt"
        path.write_text(f'<ir_version: 10, opset_import: ["" : {opset}]>\n{text}')
        return self.solve_file(path, *promise, **parts)

    @staticmethod
    def model(nodes, inputs, output="float"):
        """Nodes that compute y. `inputs` are stored in the model."""
        header = '<ir_version: 10, opset_import: ["" : 23]>'
        model = onnx.parser.parse_model(f"{header} g () => ({output}[] y) {{ {nodes} }}")
        for name, array in inputs.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
        return model


@pytest.fixture(scope="session")
def graphs(tmp_path_factory):
    with subprocess.Popen(
        [os.environ["NNBENCH_GRAPH_BOUNDS"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield Graphs(process, tmp_path_factory.mktemp("graphs"))
