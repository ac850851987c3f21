"""ONNX Runtime's quantizers, and how closely their files must agree with it."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, version_converter
from onnxruntime import quantization

import pumice

METHODS = ["QDQ", "QOperator", "dynamic", "4-bit"]


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.left = [feeds]

    def get_next(self):
        return self.left.pop() if self.left else None


def quantize(model, feeds, method, folder):
    """Returns the path of the quantized file."""
    source, result = str(folder / "float.onnx"), str(folder / f"{method}.onnx")
    onnx.save(model, source)
    if method == "4-bit":
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        # For a Gather it declares opset 21 without converting the rest.
        onnx.save(version_converter.convert_version(model, 21), source)
        kinds = ("MatMul", "Gather")
        quantizer = MatMulNBitsQuantizer(source, block_size=32, op_types_to_quantize=kinds)
        quantizer.process()
        onnx.save(quantizer.model.model, result)
    # Signed weights would make ONNX Runtime's own sums saturate on processors without VNNI.
    elif method == "dynamic":
        quantization.quantize_dynamic(source, result, weight_type=quantization.QuantType.QUInt8)
    else:
        quantization.quantize_static(
            source,
            result,
            Calibration(feeds),
            quant_format=quantization.QuantFormat[method],
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QUInt8,
        )
    return result


def output_step(path):
    """The scale of the first output, if that is dequantized."""
    graph = onnx.load(path).graph
    (last,) = (node for node in graph.node if graph.output[0].name in node.output)
    if last.op_type != "DequantizeLinear":
        return None
    return numpy_helper.to_array(next(t for t in graph.initializer if t.name == last.input[1]))


def on_onnxruntime(path, feeds, level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(None, feeds)[0]


def assert_agrees_with_onnxruntime(path, feeds):
    """As closely as its optimized and unoptimized runs agree, give or take one step.

    An output of floats is given the step that 8 bits across its range would have.
    """
    optimized, plain = (on_onnxruntime(path, feeds, f"ORT_{n}ABLE_ALL") for n in ("EN", "DIS"))
    session = pumice.Session(path)
    ours = session.run(None, feeds)[0]
    step = output_step(path) or np.ptp(plain) / 255
    spread = np.abs(optimized - plain).max() / step
    error = min(np.abs(ours - judge).max() for judge in (optimized, plain)) / step
    print(f"in steps, ONNX Runtime against itself: {spread:.2f}, pumice against it: {error:.2f}")
    assert error <= spread + 1.001
    assert session.explain()["host_nodes"] == []
