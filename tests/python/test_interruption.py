"""Ctrl-C and cancel() end long work, and leave the Session usable."""

import contextlib
import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice
from long_models import (
    COUNTING,
    CUBE,
    EMPTY_LOOP,
    ENDLESS_LOOP,
    LONG_CUBE,
    LOOP,
    SHORT_CUBE,
    SUBMITS_OF_LONG_CUBE,
    many_kernels,
)

on_both_devices = pytest.mark.parametrize("device", [None, "cpu"])


@contextlib.contextmanager
def in_the_middle(action):
    """Calls `action` from a signal handler, in the middle of a call into C++.

    Python handles all the signals of one call at once, when it returns. So a handler that finds
    Python at the same instruction three times has been run by that call.
    """
    places = []

    def handle(_signal, frame):
        places.append((frame, frame.f_lasti))
        if places[-3:] == [places[-1]] * 3 and frame.f_globals["__package__"] == "pumice":
            signal.setitimer(signal.ITIMER_REAL, 0)
            action()

    before = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@contextlib.contextmanager
def ctrl_c():
    # A shell starts a background job with SIGINT ignored, and Python leaves it so.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            pytest.raises(KeyboardInterrupt),
            in_the_middle(lambda: signal.raise_signal(signal.SIGINT)),
        ):
            yield
    finally:
        signal.signal(signal.SIGINT, before)


def counting_session(device=None):
    session = pumice.Session(CUBE, device=device, state=COUNTING)
    if device is None and (session.device.kind != "software" or SUBMITS_OF_LONG_CUBE < 8):
        pytest.skip("this device is too fast")
    return session


def runs_so_far(session):
    y, counted = session.run(["y", "counted"], SHORT_CUBE)
    assert_array_equal(y, [1, 1])
    return counted[0] - 1


@on_both_devices
def test_ctrl_c_ends_a_loop(device):
    session = pumice.Session(LOOP, device=device)
    with ctrl_c():
        session.run(None, ENDLESS_LOOP)
    assert_array_equal(session.run(None, EMPTY_LOOP)[0], np.ones(4))


@on_both_devices
def test_ctrl_c_ends_a_long_kernel_and_the_state_does_not_advance(device):
    session = counting_session(device)
    assert runs_so_far(session) == 0
    with ctrl_c():
        session.run(None, LONG_CUBE)
    assert runs_so_far(session) == 1


def test_ctrl_c_ends_compiling():
    with ctrl_c():
        pumice.Session(many_kernels(500), dims={"n": 8})
    session = pumice.Session(many_kernels(2))
    with ctrl_c():
        session.warm_up(n=(1, 2**20))
    (y,) = session.run(None, {"x0": np.zeros(5, np.float32)})
    assert y.sum() == pytest.approx(1)


def test_ctrl_c_ends_a_wait_but_not_the_run_that_it_was_for():
    session = pumice.Session(LOOP)
    y = pumice.Tensor(np.zeros(4, np.float32))
    endless = session.run_async(None, ENDLESS_LOOP, into={"y": y})
    for wait in (
        endless.wait,
        y.numpy,
        lambda: session.run(None, EMPTY_LOOP),
        lambda: session.clone().run(None, EMPTY_LOOP),
    ):
        with ctrl_c():
            wait()
    behind = session.run_async(None, EMPTY_LOOP, into={"y": y})
    assert not behind.done()
    assert endless.cancel()
    assert_array_equal(y.numpy(), np.ones(4))


@pytest.mark.parametrize("method", ["run", "run_async"])
def test_a_signal_handler_cannot_wait_for_the_run_that_it_interrupts(method):
    def run_another():
        getattr(session, method)(None, EMPTY_LOOP).wait()

    session = pumice.Session(LOOP, device="cpu")
    with pytest.raises(pumice.InputError, match="signal handler"), in_the_middle(run_another):
        session.run(None, ENDLESS_LOOP)
    assert_array_equal(session.run(None, EMPTY_LOOP)[0], np.ones(4))


def test_a_long_kernel_can_be_cancelled_while_it_runs():
    session = counting_session()
    session.warm_up(n=(1024, 1024))
    pending = session.run_async(None, LONG_CUBE)
    with pytest.raises(pumice.Error, match="cancelled"), in_the_middle(pending.cancel):
        pending.wait()
    assert runs_so_far(session) == 0
