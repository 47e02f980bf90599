"""Bounding the time from SIGINT (Ctrl-C) to the end of the process.

Python runs a signal handler only between bytecodes of the main thread, so never during an XLA compilation
or a compiled call. The wake-up descriptor is written at once, and a watchdog thread waits on that.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import psutil

from nelib.core.files import remove_unfinished_files

INTERRUPTED_STATUS = 128 + signal.SIGINT
SHUTDOWN_TIMEOUT = 3.0  # seconds for the main thread to write a last checkpoint
_exit_lock = threading.Lock()  # never released: only one thread reports and exits


@contextmanager
def exit_on_interrupt(message: str) -> Iterator[None]:
    """After a SIGINT in this block, print `message` and end the process within SHUTDOWN_TIMEOUT seconds.

    A process that inherited an ignored SIGINT, such as a shell script's background job, keeps ignoring it.
    """
    interrupted = threading.Event()

    def handle_sigint(*_: object) -> None:
        if not interrupted.is_set():  # a repeated SIGINT must not abort the last checkpoint
            interrupted.set()
            raise KeyboardInterrupt

    def wait_for_sigint(reader: socket.socket, writer: socket.socket) -> None:
        with reader, writer:
            while reader.recv(1) != bytes([signal.SIGINT]):
                pass
            time.sleep(SHUTDOWN_TIMEOUT)
            _exit_now(message)

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        reader, writer = socket.socketpair()  # Windows accepts only a socket
        writer.setblocking(False)
        signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGINT, handle_sigint)
        threading.Thread(target=wait_for_sigint, args=(reader, writer), daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:  # possibly from a handler that temporarily replaced handle_sigint
        interrupted.set()
    finally:
        if interrupted.is_set():  # whichever exception a library has turned the KeyboardInterrupt into
            _exit_now(message)


def _exit_now(message: str) -> NoReturn:
    """Exit without interpreter shutdown, which would wait for every running XLA computation."""
    _exit_lock.acquire()
    try:
        process = psutil.Process()
        for child in process.children(recursive=True):
            with suppress(psutil.Error):
                # Workers, simulators and kernels run Python. A browser that `nelib lab` opened stays open.
                if child.exe() == process.exe():
                    child.kill()
        remove_unfinished_files()
        if message:
            print(message, file=sys.stderr, flush=True)
        sys.stdout.flush()
    finally:
        os._exit(INTERRUPTED_STATUS)
