"""Small ONNX models written in Python, and judged by ONNX Runtime."""

import itertools
from typing import ClassVar

import numpy as np
import onnxruntime as ort
from onnx import helper, numpy_helper

import pumice

# The relative and the absolute tolerance of each element, by precision.
TOLERANCES = {"model": (1e-3, 1e-4), "fp16": (1e-2, 1e-2)}
FLOAT_MIN = float(np.finfo(np.float32).min)


def tensor(value):
    """An array in which Python's floats become float32."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == np.float64 else array


class Graph:
    """A model under construction, with its inputs for each of several runs.

    Tensors are known by their names. An axis whose size differs between runs is dynamic.
    """

    # For every `check`: the Session's options unless it gives others, and the least number of runs.
    options: ClassVar = {}
    least_runs = 1

    def __init__(self, opset=17, seed=0):
        self.opset = opset
        self.rng = np.random.RandomState(seed)
        self.ids = itertools.count()
        self.nodes = []
        self.initializers = []
        self.feeds = {}

    def normal(self, *shape, scale=1.0, mean=0.0):
        return tensor(self.rng.normal(mean, scale, shape))

    def uniform(self, low, high, *shape):
        return tensor(self.rng.uniform(low, high, shape))

    def integers(self, low, high, *shape, dtype=np.int64):
        return self.rng.randint(low, high, shape, dtype=np.int64).astype(dtype)

    def flags(self, *shape):
        return self.rng.uniform(size=shape) < 0.5

    def weight(self, *shape):
        return self.normal(*shape, scale=0.25)

    def input(self, *runs, name=None):
        """Adds an input, given one value for each run or one for all of them."""
        name = name or f"in{len(self.feeds)}"
        self.feeds[name] = [tensor(value) for value in runs]
        return name

    def const(self, value, name=None):
        name = name or f"const{next(self.ids)}"
        self.initializers.append(numpy_helper.from_array(tensor(value), name))
        return name

    def op(self, op_type, *args, outputs=1, name=None, **attributes):
        """Adds a node, named like its first output. Arguments that are not names are constants."""
        inputs = [arg if isinstance(arg, str) else self.const(arg) for arg in args]
        name = name or f"{op_type.lower()}{next(self.ids)}"
        names = [name] + [f"{name}_{k}" for k in range(1, outputs)]
        self.nodes.append(helper.make_node(op_type, inputs, names, name, **attributes))
        return name if outputs == 1 else names

    def attention(self, q, k, v, bias, scale):
        """Scaled dot-product attention over [batch, heads, length, width]."""
        scores = self.op("MatMul", q, self.op("Transpose", k, perm=[0, 1, 3, 2]))
        scores = self.op("Add", self.op("Mul", scores, scale), bias)
        return self.op("MatMul", self.op("Softmax", scores, axis=-1), v)

    def runs(self):
        count = max(self.least_runs, *(len(values) for values in self.feeds.values()))
        return [{name: v[k % len(v)] for name, v in self.feeds.items()} for k in range(count)]

    def model(self, outputs):
        inputs = [_declare(name, values) for name, values in self.feeds.items()]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", inputs, results, self.initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        version = max(4, helper.find_min_ir_version_for(opsets))
        return helper.make_model(graph, opset_imports=opsets, ir_version=version)

    def check(self, outputs, *, model=None, tolerance=None, **options):
        """Does the runs in order in one Session, compares each, and returns the Session.

        `model` is another spelling of the same model, for pumice alone to load.
        """
        judge = onnx_runtime(self.model(outputs))
        session = pumice.Session(model or self.model(outputs), **(self.options | options))
        tolerance = tolerance or TOLERANCES[options.get("precision", "model")]
        for run, feeds in enumerate(self.runs()):
            results = zip(outputs, session.run(None, feeds), judge.run(None, feeds), strict=True)
            for name, got, want in results:
                assert_close(got, want, tolerance, f"{name} in run {run}")
        return session


def _declare(name, runs):
    """Axes that have the same size in every run get the same name."""
    axes = zip(*(value.shape for value in runs), strict=True)
    shape = [
        sizes[0] if len(set(sizes)) == 1 else "n" + "_".join(map(str, sizes)) for sizes in axes
    ]
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(runs[0].dtype), shape
    )


def onnx_runtime(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def assert_close(got, want, tolerance, what=""):
    """Shapes, types, integers, NaN and infinities must match exactly."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape), what
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, *tolerance, err_msg=what)
    else:
        np.testing.assert_array_equal(got, want, err_msg=what)
