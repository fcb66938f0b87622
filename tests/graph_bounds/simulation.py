"""A kernel in NumPy: f32 arithmetic, sums in a random order, and a choice of roundings after each node."""

import math

import numpy as np
import onnx

BITS = {"f32": 24, "f16": 11, "bf16": 8}


def rounded(x, dtype, truncates=False):
    fraction, exponent = np.frexp(np.asarray(x, np.float64))
    whole = (np.trunc if truncates else np.rint)(np.ldexp(fraction, BITS[dtype]))
    return np.ldexp(whole, exponent - BITS[dtype]).astype(np.float32)


class Kernel:
    def __init__(self, rng, dtype, truncates=False, share_rounded=1.0):
        self.rng, self.dtype, self.truncates, self.share_rounded = rng, dtype, truncates, share_rounded

    def total(self, terms, axis=-1):
        """Serial sums in a random count of lanes."""
        terms = np.moveaxis(terms, axis, -1)
        terms = terms[..., self.rng.permutation(terms.shape[-1])]
        lanes = np.array_split(terms, min(self.rng.choice([1, 2, 16]), terms.shape[-1]), -1)
        sums = np.stack([np.cumsum(lane, -1, np.float32)[..., -1] for lane in lanes], -1)
        return np.expand_dims(np.cumsum(sums, -1, np.float32)[..., -1], axis)

    def mean(self, x, axis=-1):
        return self.total(x, axis) / np.float32(x.shape[axis])

    def softmax(self, x):
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers * (1 / self.total(powers))

    def log_softmax(self, x):
        shifted = x - x.max(-1, keepdims=True)
        return shifted - np.log(self.total(np.exp(shifted)))

    def rms_norm(self, x, gamma):
        return x / np.sqrt(self.mean(x * x) + np.float32(1e-5)) * gamma

    def operators(self):
        erf = np.vectorize(math.erf, [np.float32])
        return {
            "Add": np.add,
            "Sub": np.subtract,
            "Mul": np.multiply,
            "Div": np.divide,
            "Max": np.maximum,
            "Abs": np.abs,
            "Exp": np.exp,
            "Log": np.log,
            "Sin": np.sin,
            "Sqrt": np.sqrt,
            "Tanh": np.tanh,
            "Floor": np.floor,
            "Greater": np.greater,
            "Where": np.where,
            "Transpose": np.transpose,
            "Pow": np.power,
            "Reciprocal": np.reciprocal,
            "Relu": lambda x: np.maximum(x, 0),
            "LeakyRelu": lambda x: np.maximum(x, x * np.float32(0.01)),
            "Elu": lambda x: np.where(x > 0, x, np.exp(x) - 1),
            "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
            "Softplus": lambda x: np.logaddexp(x, 0),
            "Gelu": lambda x: x * (1 + erf(x * np.float32(0.5**0.5))) / 2,
            "MatMul": lambda a, b: self.total(a[:, None, :] * b.T)[..., 0],
            "ReduceSum": lambda x, axes: self.total(x, axes[0]),
            "ReduceMean": lambda x, axes: self.mean(x, axes[0]),
            "ReduceMax": lambda x, axes: x.max(axes[0], keepdims=True),
            "CumSum": lambda x, axis: np.cumsum(x, axis, np.float32),
            "ArgMax": lambda x: x.argmax(0, keepdims=True),
            "Softmax": self.softmax,
            "LogSoftmax": self.log_softmax,
            "RMSNormalization": self.rms_norm,
            "LayerNormalization": lambda x, gamma, beta: self.rms_norm(x - self.mean(x), gamma) + beta,
        }

    def run(self, model):
        values = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
        operators = self.operators()
        for node in model.graph.node:
            with np.errstate(all="ignore"):
                result = operators[node.op_type](*(values[name] for name in node.input))
            if result.dtype.kind == "f":
                assert result.dtype == np.float32
                if node.output[0] == "y" or self.rng.random() < self.share_rounded:
                    result = rounded(result, self.dtype, self.truncates)
            values[node.output[0]] = result
        return values["y"]
