"""Starts workers: by forking from a fork server on Linux, and as new processes elsewhere."""

import atexit
import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import IO, cast

import psutil

from pcalab.execution.interpreter import (
    USES_FORK_SERVER,
    InterpreterProcess,
    acquire_interpreter,
    close_prestarted_interpreters,
)
from pcalab.worker.config import WorkerConfig
from pcalab.worker.protocol import RESPONSE_DECODER, receive_message, send_message

MAX_FORK_SERVERS = 4  # each serves one set of preloaded modules
START_TIMEOUT_SECONDS = 300
_idle_fork_servers: dict[WorkerConfig, InterpreterProcess] = {}  # least recently used first


@dataclass(frozen=True)
class WorkerConnection:
    requests: IO[bytes]
    responses: IO[bytes]
    process: psutil.Process
    temp_directory: str


class WorkerStartError(Exception):
    """The worker failed before it loaded a submission, which is a grader error."""


@contextmanager
def start_worker(config: WorkerConfig) -> Iterator[WorkerConnection]:
    if not USES_FORK_SERVER:
        with _spawn_worker(config) as connection:
            yield connection
        return
    server = _idle_fork_servers.pop(config, None)
    if server is None or server.process.poll() is not None:
        server = _start_fork_server(config)
    is_reusable = False
    try:
        # A modified directory is never reused, because even its size could carry information.
        with suppress(FileNotFoundError):  # the server failed, which _connect_worker reports
            os.utime(server.temp_directory, (0, 0))
        with _fork_worker(server) as connection:
            yield connection
        with suppress(FileNotFoundError):
            is_reusable = os.stat(server.temp_directory).st_mtime == 0
    finally:
        if is_reusable:
            _idle_fork_servers[config] = server
        else:
            server.close()
        if len(_idle_fork_servers) > MAX_FORK_SERVERS:
            _idle_fork_servers.pop(next(iter(_idle_fork_servers))).close()


@atexit.register
def close_fork_servers() -> None:
    close_prestarted_interpreters()
    while _idle_fork_servers:
        _idle_fork_servers.popitem()[1].close()


def _start_fork_server(config: WorkerConfig) -> InterpreterProcess:
    server = acquire_interpreter(is_sandboxed=config.sandbox_policy is not None)
    control_socket = cast(socket.socket, server.control_socket)
    control_socket.settimeout(START_TIMEOUT_SECONDS)
    with suppress(OSError):  # reported by _connect_worker
        with control_socket.makefile("wb") as stream:
            send_message(stream, config)
        control_socket.recv(1)
    return server


@contextmanager
def _fork_worker(server: InterpreterProcess) -> Iterator[WorkerConnection]:
    control_socket = cast(socket.socket, server.control_socket)
    request_read_fd, request_write_fd = os.pipe()
    response_read_fd, response_write_fd = os.pipe()
    with suppress(OSError):  # reported by _connect_worker
        socket.send_fds(control_socket, [b"f"], [request_read_fd, response_write_fd])
    os.close(request_read_fd)
    os.close(response_write_fd)
    with (
        suppress(BrokenPipeError),  # the worker may have died with a request still buffered
        open(request_write_fd, "wb") as requests,
        open(response_read_fd, "rb") as responses,
    ):
        yield _connect_worker(server, requests, responses)
        with suppress(OSError):
            control_socket.send(b"e")
            control_socket.recv(1)


@contextmanager
def _spawn_worker(config: WorkerConfig) -> Iterator[WorkerConnection]:
    with closing(acquire_interpreter(config.sandbox_policy is not None)) as interpreter:
        requests = cast(IO[bytes], interpreter.process.stdin)
        responses = cast(IO[bytes], interpreter.process.stdout)
        with suppress(OSError):  # reported by _connect_worker
            send_message(requests, config)
        connection = _connect_worker(interpreter, requests, responses)
        try:
            yield connection
        finally:
            kill_process_tree(connection.process)


def _connect_worker(
    interpreter: InterpreterProcess, requests: IO[bytes], responses: IO[bytes]
) -> WorkerConnection:
    handshake = receive_message(responses)
    if not handshake:
        raise WorkerStartError(f"the worker did not start:\n{interpreter.close()}")
    # The worker reports its pid, because python.exe in a Windows venv is only a launcher.
    process = psutil.Process(RESPONSE_DECODER.decode(handshake).pid)
    return WorkerConnection(requests, responses, process, interpreter.temp_directory)


def kill_process_tree(root: psutil.Process) -> None:
    processes = [root]
    with suppress(psutil.Error):
        processes += root.children(recursive=True)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
