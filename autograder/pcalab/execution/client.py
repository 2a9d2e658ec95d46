"""Sends requests to a worker within the time limits, and replaces a worker that dies."""

import errno
import shutil
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec import DecodeError, msgpack

from pcalab.cases import LONG_DATA_ROW_COUNT, LONG_DATA_TIMEOUT_FACTOR
from pcalab.data import read_tables
from pcalab.diagnosis.exceptions import ExecutionError
from pcalab.execution.fork_server import WorkerConnection, WorkerStartError, start_worker
from pcalab.execution.watchdog import MAX_DISK_BYTES, CallTimer, Watchdog
from pcalab.worker.config import SandboxPolicy, WorkerConfig
from pcalab.worker.protocol import (
    MAX_RESPONSE_BYTES,
    RESPONSE_DECODER,
    CallRequest,
    LoadRequest,
    Response,
    receive_message,
    send_message,
)

# Multiples of the timeout for one call.
LOAD_TIMEOUT_FACTOR = 2
SLOW_SUBMISSION_FACTOR = 10
LAST_CANDIDATE_FACTOR = 60
TOTAL_TIMEOUT_FACTOR = 270  # enough for a correct class that uses its whole timeout in each call

RETRY_TIMEOUT_SECONDS = 0.05  # the minimum for later calls of a method that has timed out
RETRYABLE_ERROR_KINDS = ("crash", "memory")


@dataclass(frozen=True)
class ResourceLimits:
    seconds: float
    memory_mb: int


@dataclass
class TimeBudget:
    """The time that one submission has used, over all of its candidate programs."""

    timeout_seconds: float
    used_seconds: float = 0

    def exceeds(self, factor: float) -> bool:
        return self.used_seconds > factor * self.timeout_seconds


@dataclass(slots=True, eq=False)
class Invocation:
    """One call, which needs the instances to be in the state that `parent` left them in."""

    load: LoadRequest
    request: CallRequest
    parent: Invocation | None
    response: Response | None = None
    response_bytes: bytes = b""


class WorkerKilledError(Exception):
    """Something other than the submission keeps killing workers."""


class WorkerClient:
    def __init__(
        self,
        modules: tuple[str, ...],
        limits: ResourceLimits,
        sandbox_policy: SandboxPolicy | None,
        budget: TimeBudget,
    ) -> None:
        tables = tuple(read_tables().items()) if "pcalab.data" in modules else ()
        self.budget = budget
        self._config = WorkerConfig(sandbox_policy, limits.memory_mb, modules, tables)
        self._resources = ExitStack()
        self._worker: tuple[WorkerConnection, Watchdog] | None = None
        self._load_responses: dict[int, Response] = {}  # by class id, in the current worker
        self._last_invocation: Invocation | None = None
        self._slowest_seconds: dict[str, float] = defaultdict(float)  # by method
        self._timed_out_methods: set[str] = set()

    def load(self, request: LoadRequest) -> Response:
        if request.class_id in self._load_responses:
            return self._load_responses[request.class_id]
        timeout_seconds = LOAD_TIMEOUT_FACTOR * self.budget.timeout_seconds
        response, _ = self._send_request(request, "", timeout_seconds)
        if _is_retryable(response):
            response, _ = self._send_request(request, "", timeout_seconds)
        if self._worker:
            self._load_responses[request.class_id] = response
        return response

    def invoke(self, invocation: Invocation) -> None:
        """Set the response of `invocation`. A crash is reported only if it happens twice."""
        for _ in range(2):
            self._restore_state(invocation.parent)
            invocation.response, invocation.response_bytes = self._send_call(invocation)
            if not _is_retryable(invocation.response):
                break

    def close(self) -> None:
        self._worker = self._last_invocation = None
        self._load_responses = {}
        self._resources.close()

    def _restore_state(self, invocation: Invocation | None) -> None:
        if invocation and invocation is not self._last_invocation:
            self._restore_state(invocation.parent)
            if _is_retryable(self._send_call(invocation)[0]):
                raise WorkerKilledError("a worker died in a call that had already succeeded")

    def _send_call(self, invocation: Invocation) -> tuple[Response, bytes]:
        request = invocation.request
        if error := self.load(invocation.load).error:
            return _create_error_response(error)
        timeout_seconds = self.budget.timeout_seconds
        if request.argument and request.argument.shape[0] > LONG_DATA_ROW_COUNT:
            timeout_seconds *= LONG_DATA_TIMEOUT_FACTOR
        if request.method in self._timed_out_methods:
            retry_seconds = RETRY_TIMEOUT_SECONDS + 3 * self._slowest_seconds[request.method]
            timeout_seconds = min(timeout_seconds, retry_seconds)
        if request.method or request.is_first_call:  # reading an attribute changes no state
            self._last_invocation = invocation
        return self._send_request(request, request.method, timeout_seconds)

    def _start_worker(self) -> tuple[WorkerConnection, Watchdog]:
        try:
            connection = self._resources.enter_context(start_worker(self._config))
        except WorkerStartError:  # the fork server may have been killed, and the next one is new
            connection = self._resources.enter_context(start_worker(self._config))
        watchdog = Watchdog(connection, self._config.memory_mb)
        watchdog.start()
        self._resources.callback(watchdog.stop)
        return connection, watchdog

    def _send_request(
        self, request: LoadRequest | CallRequest, method: str, timeout_seconds: float
    ) -> tuple[Response, bytes]:
        if self.budget.exceeds(TOTAL_TIMEOUT_FACTOR):
            message = "the time for the whole submission ran out"
            return _create_error_response(ExecutionError("timeout", message=message))
        self._worker = self._worker or self._start_worker()
        connection, watchdog = self._worker
        watchdog.timer = timer = CallTimer(timeout_seconds)
        try:
            send_message(connection.requests, request)
            data = receive_message(connection.responses, MAX_RESPONSE_BYTES)
            response = RESPONSE_DECODER.decode(data)
        except OSError, DecodeError, ValueError, RecursionError:
            self.close()
            response, data = _create_error_response(
                ExecutionError(watchdog.exceeded_limit or "crash")
            )
        watchdog.timer = None
        self.budget.used_seconds += timer.charged_seconds + timer.idle_seconds
        if timer.is_expired:
            self._timed_out_methods.add(method)
        elif timer.charged_seconds > self._slowest_seconds[method]:
            self._slowest_seconds[method] = timer.charged_seconds
        if response.is_os_error:
            _verify_disk_space()
        if _is_retryable(response):
            self.close()
        return response, data


def _create_error_response(error: ExecutionError) -> tuple[Response, bytes]:
    response = Response(error)
    return response, msgpack.encode(response)


def _is_retryable(response: Response) -> bool:
    return response.error is not None and response.error.kind in RETRYABLE_ERROR_KINDS


def _verify_disk_space() -> None:
    """Raise OSError if the disk is full. Student code can raise any error, so it is not trusted."""
    with tempfile.TemporaryFile(buffering=0) as file:  # only a write reveals a quota
        file.write(bytes(2**16))
    if shutil.disk_usage(tempfile.gettempdir()).free < MAX_DISK_BYTES:
        raise OSError(errno.ENOSPC, f"the disk that holds {tempfile.gettempdir()} is full")
