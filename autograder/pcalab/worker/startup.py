"""Turns a new Python process into a worker or, on Linux, into a fork server for workers.

A fork server imports the libraries and builds the sandbox rules. Requests go directly to its
children, so it never holds an input, an expected value or a submission.
"""

import ctypes
import gc
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from msgspec import msgpack

from pcalab import data
from pcalab.worker.config import WorkerConfig
from pcalab.worker.protocol import receive_message
from pcalab.worker.server import serve_requests

if TYPE_CHECKING:
    from pcalab.worker.linux import LinuxSandbox

PR_SET_PDEATHSIG = 1


def main() -> None:
    temp_directory = os.getcwd()
    if sys.platform == "linux":
        with suppress(Exception):  # loaded while the grader starts; unneeded without libseccomp
            import_module("pcalab.worker.linux")
    try:
        with open(0, "rb", closefd=False) as stdin:
            message = receive_message(stdin)
        if not message:
            return
        config = msgpack.decode(message, type=WorkerConfig)
        _preload_modules(config.preloaded_modules)
        data.TABLES.update(config.data_tables)
        if sys.platform == "linux":
            _serve_fork_requests(config)
        else:
            if config.sandbox_policy:
                import_module("pcalab.worker.macos").apply_sandbox(config.sandbox_policy)
            serve_requests(os.dup(0), os.dup(1))
    finally:
        shutil.rmtree(temp_directory, ignore_errors=True)  # in case the grader was killed


def _preload_modules(names: tuple[str, ...]) -> None:
    for name in names:
        with suppress(Exception, SystemExit):  # the submission's own import reports the error
            import_module(name)


def _serve_fork_requests(config: WorkerConfig) -> None:
    sandbox = None
    if config.sandbox_policy:
        from pcalab.worker.linux import LinuxSandbox

        sandbox = LinuxSandbox(config.sandbox_policy, config.memory_mb)
    for name in os.listdir():  # Matplotlib's cache
        shutil.rmtree(name, ignore_errors=True)
    control_socket = socket.socket(fileno=os.dup(0))
    libc = ctypes.CDLL(None)
    gc.freeze()  # or each worker's first collection would copy this process's pages
    control_socket.send(b"r")
    while pipe_fds := socket.recv_fds(control_socket, 1, 2)[1]:
        pid = os.fork()
        if pid == 0:
            control_socket.close()
            _run_worker(sandbox, libc, pipe_fds)
        for fd in pipe_fds:
            os.close(fd)
        with suppress(OSError):
            control_socket.recv(1)  # returns when the grader releases the worker, or exits
        os.kill(pid, signal.SIGKILL)
        with suppress(OSError):  # an unsandboxed worker may have children
            os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        control_socket.send(b"r")


def _run_worker(sandbox: LinuxSandbox | None, libc: ctypes.CDLL, pipe_fds: list[int]) -> NoReturn:
    try:
        if sandbox:
            sandbox.restrict_files()
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # after setuid, which clears it
        os.setsid()
        if sandbox:
            sandbox.restrict_system_calls()
        serve_requests(*pipe_fds)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)
