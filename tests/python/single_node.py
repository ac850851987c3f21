"""Models of one operator, and the runtimes that judge them."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import pumice


def make_model(operator, inputs, constants=(), *, outputs=1, opset=21, dynamic=(), **attributes):
    """The model and its feeds. `constants` follow `inputs`; None is an input left out.

    The axes `dynamic` of the first input have no fixed size.
    """
    values = [*inputs, *constants]
    names = ["" if value is None else f"x{i}" for i, value in enumerate(values)]
    given = {name: np.asarray(v) for name, v in zip(names, values, strict=True) if name}
    feeds = {name: given.pop(name) for name in names[: len(inputs)] if name}
    ports = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(array.dtype),
            [f"n{k}" if name == "x0" and k in dynamic else n for k, n in enumerate(array.shape)],
        )
        for name, array in feeds.items()
    ]
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, **attributes)],
        operator,
        ports,
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(array, name) for name, array in given.items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def on_pumice(model, feeds, **options):
    return pumice.Session(model, **options).run(None, feeds)


def on_onnxruntime(model: onnx.ModelProto, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def assert_close(actual, expected, tolerance=1e-5):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, strict=True)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)
