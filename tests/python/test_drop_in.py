"""`import pumice as ort`. Each program runs on both, and must give the same."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from onnx import helper

import pumice
from small_models import port, save_model

CPU = ["CPUExecutionProvider"]
X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    nodes = [helper.make_node("Relu", ["x"], ["y"]), helper.make_node("Neg", ["x"], ["z"])]
    x, y, z = (port(name, ["batch", 3]) for name in "xyz")
    path = save_model(tmp_path_factory.mktemp("drop_in"), nodes, [x], [y, z])
    proto = onnx.load(path)
    proto.producer_name, proto.domain, proto.doc_string = "maker", "org.example", "about"
    proto.model_version, proto.ir_version, proto.graph.doc_string = 7, 10, "the graph"
    helper.set_model_props(proto, {"names": "{0: 'cat'}", "é": ""})
    onnx.save(proto, path)
    return path


def describing(ort, model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("batch", 2)
    session = ort.InferenceSession(str(model), sess_options=options, providers=CPU)
    return [
        [(p.name, p.shape, p.type) for p in session.get_inputs()],
        [(p.name, p.type) for p in session.get_outputs()],
        CPU[0] in session.get_providers(),
        CPU[0] in ort.get_available_providers(),
        session.get_session_options().intra_op_num_threads,
    ]


def reading_metadata(ort, model):
    fields = "producer_name graph_name graph_description domain description version"
    sessions = [
        ort.InferenceSession(source, providers=CPU) for source in (model, model.read_bytes())
    ]
    return [
        getattr(session.get_modelmeta(), field)
        for session in sessions
        for field in [*fields.split(), "custom_metadata_map"]
    ]


def running(ort, model):
    session = ort.InferenceSession(model, None, [(CPU[0], {})])
    value = ort.OrtValue.ortvalue_from_numpy(X)
    return [
        session.run(None, {"x": X}),
        session.run([], {"x": value}),
        session.run(output_names=["z"], input_feed={"x": X.tolist()}, run_options=ort.RunOptions()),
        [v.numpy() for v in session.run_with_ort_values(["z", "y"], {"x": value})],
        (value.shape(), value.data_type(), value.device_name(), value.is_tensor()),
    ]


def binding(ort, model, device="cpu"):
    session = ort.InferenceSession(model, providers=CPU)
    x = ort.OrtValue.ortvalue_from_numpy(X.copy(), device, 0)
    y = ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32, device, 0)
    bound = session.io_binding()
    bound.bind_input("x", x.device_name(), 0, np.float32, x.shape(), x.data_ptr())
    bound.bind_output("z", device)
    bound.bind_ortvalue_output("y", y)
    session.run_with_iobinding(bound)
    results = [bound.copy_outputs_to_cpu()]
    x.update_inplace(-X)
    session.run_with_iobinding(bound)
    results += [y.numpy().copy(), bound.get_outputs()[0].numpy().copy()]

    mine = np.zeros_like(X)
    bound.clear_binding_outputs()
    bound.bind_cpu_input("x", 2 * X)
    bound.bind_output("z", "cpu", 0, np.float32, mine.shape, mine.ctypes.data)
    session.run_with_iobinding(bound)
    return [*results, mine]


@pytest.mark.parametrize("program", [describing, reading_metadata, running, binding])
def test_a_program_gives_what_it_does_on_onnx_runtime(model, program):
    np.testing.assert_equal(program(pumice, model), program(onnxruntime, model))


def test_values_for_cuda_are_on_pumices_device(model):
    np.testing.assert_equal(binding(pumice, model, "cuda"), binding(onnxruntime, model))
    assert pumice.OrtValue.ortvalue_from_numpy(X, "cuda").device_name() == "vulkan"


def test_setting_providers_loads_the_model_only_for_new_options(model):
    session = pumice.InferenceSession(model, device="cpu")
    first = session.session
    session.set_providers(CPU)
    assert session.session is first
    session.set_providers(["VulkanExecutionProvider"], [{"dims": {"batch": 2}}])
    assert session.get_inputs()[0].shape == [2, 3]
    assert session.session.device.id == "cpu"


def test_options_reach_the_session(model):
    ours = ("VulkanExecutionProvider", {"device": "cpu"})
    for session in [
        pumice.InferenceSession(model, device="cpu"),
        pumice.InferenceSession(model, providers=["CUDAExecutionProvider", ours]),
        pumice.InferenceSession(model, providers=ours[:1], provider_options=ours[1:]),
    ]:
        assert session.session.device.id == "cpu"
    with pytest.raises(pumice.DeviceError, match="no GPU number 99"):
        pumice.InferenceSession(model, providers=[("CUDAExecutionProvider", {"device_id": 99})])


def test_mistakes_are_named(model):
    session = pumice.InferenceSession(model, device="cpu")
    bound = session.io_binding()
    with pytest.raises(pumice.InputError, match="cuda memory by its address"):
        bound.bind_input("x", "cuda", 0, np.float32, [2, 3], 0x7F00)
    with pytest.raises(pumice.InputError, match="no output is bound"):
        session.run_with_iobinding(bound)
    bound.bind_cpu_input("x", X[:1])
    bound.bind_ortvalue_output("y", pumice.OrtValue.ortvalue_from_numpy(X.copy()))
    with pytest.raises(pumice.InputError, match=r"float32\[2, 3\] cannot take float32\[1, 3\]"):
        session.run_with_iobinding(bound)
    with pytest.raises(pumice.Error, match="terminate"):
        session.run(None, {"x": X}, pumice.RunOptions(terminate=True))


# Other people's programs


def on_both(program, *arguments):
    """What it prints on pumice, where ONNX Runtime cannot even be imported, and on ONNX Runtime."""
    swap = "import sys, pumice; sys.modules['onnxruntime'] = pumice\n"
    return [
        subprocess.check_output([sys.executable, "-c", prelude + program, *arguments])
        for prelude in (swap, "")
    ]


PIPER = """
import sys, piper
voice = piper.PiperVoice.load(sys.argv[1])
no_noise = piper.SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)
for chunk in voice.synthesize("Pumice floats.", no_noise):
    sys.stdout.buffer.write(chunk.audio_int16_bytes)
"""

MAGIKA = """
import sys, magika
for result in magika.Magika().identify_paths(sys.argv[1:]):
    print(result.dl.label, result.score)
"""


@pytest.mark.slow
def test_piper_says_the_same():
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    hf_hub_download("rhasspy/piper-voices", voice + ".json")
    spoken = on_both(PIPER, hf_hub_download("rhasspy/piper-voices", voice))
    ours, theirs = (np.frombuffer(audio, np.int16).astype(np.float64) for audio in spoken)
    assert len(ours) == len(theirs) > 10_000
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    print(f"{len(ours)} samples, relative L2 error {error:.1e}")
    assert error < 1e-3


@pytest.mark.slow
def test_magika_recognises_the_same():
    root = Path(__file__).parents[2]
    files = [__file__, root / "README.md", root / "tools/npy.cpp"]
    ours, theirs = (text.decode().split() for text in on_both(MAGIKA, *files))
    assert ours[::2] == theirs[::2] == ["python", "markdown", "cpp"]
    assert list(map(float, ours[1::2])) == pytest.approx(list(map(float, theirs[1::2])), abs=1e-4)
