"""hf:// addresses."""

import huggingface_hub
import numpy as np
import onnx
import pytest

import pumice
from small_models import WEIGHTS, dense


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the Hub: it has one model, with external data. Gives the requests made."""
    remote, cache, requests = tmp_path / "remote", tmp_path / "cache", []
    proto = onnx.load(dense(remote / "onnx"))
    onnx.save(proto, remote / "onnx/model.onnx", save_as_external_data=True, location="w.bin")
    (cache / "onnx").mkdir(parents=True)

    def download(repo, file, revision):
        requests.append((repo, revision, file))
        (cache / file).write_bytes((remote / file).read_bytes())
        return str(cache / file)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return requests


@pytest.mark.parametrize("kind", [pumice.Session, pumice.InferenceSession])
def test_a_model_comes_with_its_external_data(hub, kind):
    session = kind("hf://owner/repo@v2/onnx/model.onnx", device="cpu")
    assert hub == [("owner/repo", "v2", "onnx/model.onnx"), ("owner/repo", "v2", "onnx/w.bin")]
    (y,) = session.run(None, {"x": np.ones((16, 32), np.float32)})
    np.testing.assert_allclose(y[0], -WEIGHTS.sum(0), atol=1e-5)


def test_a_bad_address_is_named(hub):
    with pytest.raises(pumice.InputError, match="OWNER/REPO/FILE"):
        pumice.Session("hf://owner/model.onnx")
    with pytest.raises(pumice.ModelError, match=r"absent\.onnx from owner/repo"):
        pumice.Session("hf://owner/repo/absent.onnx")


def test_a_published_model_loads():
    session = pumice.Session("hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx", device="cpu")
    assert session.get_outputs()[0].name == "last_hidden_state"
