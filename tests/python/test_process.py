"""Exit and fork, each in a process of its own."""

import os
import platform
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, sys, threading, numpy as np, pumice
from long_models import EMPTY_LOOP, ENDLESS_LOOP, LOOP
session = pumice.Session(LOOP, keep_warm=60)
session.run(None, EMPTY_LOOP)
"""


def output_of(script, first="", **environment):
    result = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", first + PRELUDE + textwrap.dedent(script)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == 7, result.stderr
    assert [line for line in result.stderr.splitlines() if "software driver" not in line] == []
    return result.stdout


@pytest.mark.parametrize("leave", ["sys.exit", "__import__('ctypes').CDLL(None).exit"])
def test_exit_is_clean_in_the_middle_of_everything(leave):
    script = f"""
        def work(feed):
            busy = pumice.Session(LOOP)
            begun.wait()
            while True:
                try:
                    busy.run(None, feed)
                except pumice.Error:
                    pass

        tensor = pumice.Tensor(np.ones(4, np.float32))
        queued = [session.run_async(None, ENDLESS_LOOP, into={{"y": tensor}}) for _ in range(100)]
        begun = threading.Barrier(3)
        for feed in (EMPTY_LOOP, ENDLESS_LOOP):
            threading.Thread(target=work, args=[feed], daemon=True).start()
        begun.wait()
        print("leaving", flush=True)
        {leave}(7)
    """
    assert output_of(script) == "leaving\n"


@pytest.mark.parametrize("make", ["pumice.Session(many_kernels(n))", "pumice.Tensor([n])"])
def test_exit_is_clean_while_other_threads_load_and_compile(make):
    script = f"""
        from long_models import many_kernels
        def work():
            for n in range(1, 10**6):
                try:
                    made = {make}
                    begun.release()
                    if isinstance(made, pumice.Session):
                        made.warm_up(n=(n, n))
                except pumice.Error:
                    pass

        begun = threading.Semaphore(0)
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        for _ in range(6):
            begun.acquire()
        sys.exit(7)
    """
    assert output_of(script, MALLOC_PERTURB_="165") == ""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_errors_and_its_parent_goes_on():
    script = """
        tensor = pumice.Tensor(np.ones(4, np.float32))
        endless = session.run_async(None, ENDLESS_LOOP)
        if (child := os.fork()) == 0:
            for use in (
                lambda: session.run(None, EMPTY_LOOP),
                lambda: session.run_async(None, EMPTY_LOOP),
                session.explain,
                session.clone,
                endless.wait,
                tensor.numpy,
                lambda: pumice.Tensor([1.0]),
                lambda: pumice.Session(LOOP),
            ):
                try:
                    use()
                except pumice.DeviceError as error:
                    print("forked" in str(error))
            print(pumice.Session(LOOP, device="cpu").run(None, EMPTY_LOOP)[0])
            del session, tensor, endless, use
            sys.exit(0)
        print(os.waitpid(child, 0)[1], endless.cancel())
        print(session.run(None, EMPTY_LOOP | {"x": tensor})[0].numpy())
        sys.exit(7)
    """
    assert output_of(script) == "True\n" * 8 + "[1. 1. 1. 1.]\n0 True\n[1. 1. 1. 1.]\n"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs on_exit")
@pytest.mark.parametrize("forks", ["fork()", "threading.Thread(target=fork).start()"])
def test_a_forked_child_exits_without_the_handlers_of_its_parent(forks):
    script = f"""
        def fork():
            if (child := os.fork()) == 0:
                libc.printf(b"buffered ")
                libc.exit(3)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            forked.set()

        forked = threading.Event()
        {forks}
        forked.wait()
        print(session.run(None, EMPTY_LOOP)[0])
        sys.exit(7)
    """
    as_a_driver_would = """
import ctypes
libc, text = ctypes.CDLL(None), ctypes.c_void_p
libc.strdup.restype = text
libc.__cxa_atexit(libc.puts, text(libc.strdup(b"handler")), None)
"""
    assert output_of(script, first=as_a_driver_would) == "buffered 3\n[1. 1. 1. 1.]\nhandler\n"
