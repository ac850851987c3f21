"""from_torch and the torch.compile back end, against PyTorch itself."""

import pytest

import pumice

pytestmark = pytest.mark.slow


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    torch.compiler.reset()
    return torch


@pytest.fixture
def net(torch):
    nn = torch.nn
    net = nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(16, 5)
    )
    net[1].running_mean.normal_()
    return net.eval()


def test_a_module_becomes_a_session_that_can_be_called(torch, net):
    x = torch.randn(2, 3, 4, 4)
    session = pumice.from_torch(net, x, dynamic_shapes=({0: "batch"},))
    other = torch.randn(3, 3, 4, 4)
    torch.testing.assert_close(session(other), net(other))
    (y,) = session.run(None, {session.get_inputs()[0].name: x})
    torch.testing.assert_close(torch.from_numpy(y), net(x))


def test_arguments_and_results_keep_their_nesting(torch):
    class Nested(torch.nn.Module):
        def forward(self, pair, unused, scale):
            return {"sum": (pair["a"] + pair["b"]) * scale, "rest": (None, pair["b"].bfloat16(), 3)}

    args = ({"a": torch.randn(4), "b": torch.randn(4)}, torch.zeros(1), 2.0)
    session = pumice.from_torch(Nested().eval(), args, device="cpu")
    torch.testing.assert_close(session(*args), Nested()(*args))
    with pytest.raises(pumice.InputError, match="differ from the example's"):
        session(*args[:2], 3.0)


def test_a_module_that_changes_its_state_is_refused(torch, net):
    with pytest.raises(pumice.UnsupportedError, match="in place"):
        pumice.from_torch(net.train(), torch.randn(2, 3, 4, 4))


def test_compile_follows_new_shapes_and_new_weights(torch, net, monkeypatch):
    runs, run = [], pumice.Session.run
    monkeypatch.setattr(pumice.Session, "run", lambda s, *a: runs.append(s) or run(s, *a))
    compiled = torch.compile(net, backend="pumice", options={"device": "cpu"})
    with torch.no_grad():
        for batch in (2, 2, 3):
            x = torch.randn(batch, 3, 4, 4)
            torch.testing.assert_close(compiled(x), net(x))
        net[4].weight.mul_(2)
        torch.testing.assert_close(compiled(x), net(x))
    assert (len(runs), len(set(runs))) == (4, 3)
    assert all(len(session.get_inputs()) == 1 for session in runs)  # The weights are constants.
