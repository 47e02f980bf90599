"""Interrupts and errors, as a real kernel reports them to a notebook."""

import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

pytestmark = pytest.mark.slow

SETUP = """
import nelib
# Colab registers a handler like this one before any cell runs.
get_ipython().set_custom_exc((ImportError,), lambda *_, **__: print("host's handler"))
nelib.setup()
nelib.setup()
from nelib.run import Evolution, Objective, Run
from nelib.search import OpenES
from nelib.viz import live
run = Run(Evolution(OpenES(population=4), Objective(lambda x: -(x**2).sum(), origin=(1.0,))))
run.train(generations=1)
"""


@pytest.fixture(scope="module")
def kernel():
    manager = KernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        assert run_cell(client, SETUP)[0] == "ok"
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def run_cell(client, source):
    """Return the reply's status, and the lines of all tracebacks and streams."""
    lines = []

    def collect_output(message):
        lines.extend(message["content"].get("traceback", []))
        lines.extend(message["content"].get("text", "").splitlines())

    reply = client.execute_interactive(source, output_hook=collect_output, timeout=120, stop_on_error=False)
    return reply["content"]["status"], lines


@pytest.mark.parametrize("call", ["run.train(generations=10**9)", "live(run, generations=10**9)"])
def test_interrupt_prints_one_line_and_fails_cell(kernel, call):
    timer = "import os, signal, threading; threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()"
    assert run_cell(kernel, f"{timer}\n{call}") == ("error", ["KeyboardInterrupt: execution was interrupted"])


def test_nelib_error_prints_one_line_and_keeps_traceback_for_tb(kernel):
    status, (line,) = run_cell(kernel, "run.train()")
    assert status == "error"
    assert line.startswith("NelibError: give a budget above 0")
    assert "Traceback" in "".join(run_cell(kernel, "%tb")[1])


def test_other_errors_keep_traceback_and_host_handler(kernel):
    assert "Traceback" in "".join(run_cell(kernel, "1 / 0")[1])
    assert run_cell(kernel, "raise ImportError") == ("error", ["host's handler"])
