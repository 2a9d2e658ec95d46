"""A worker's main loop, which answers requests until the worker is killed."""

import builtins
import gc
import io
import os
import random
import signal
import sys
import warnings
from contextlib import suppress
from inspect import unwrap
from typing import Any

from pcalab.diagnosis.exceptions import CallTimeout, StackFrame
from pcalab.text import sanitize_text
from pcalab.worker.dispatcher import MethodDispatcher
from pcalab.worker.error_report import describe_student_error
from pcalab.worker.importer import SubmissionImporter
from pcalab.worker.protocol import (
    MAX_MESSAGE_LENGTH,
    REQUEST_DECODER,
    CallRequest,
    LoadRequest,
    Response,
    receive_message,
    sanitize_message,
    send_message,
)


class BoundedOutputBuffer(io.TextIOWrapper):
    """Keeps the start of what student code prints, and discards the rest."""

    text = ""

    def write(self, text: str) -> int:
        self.text += text[: MAX_MESSAGE_LENGTH - len(self.text)]
        return len(text)


class IPythonStub:
    """Replaces `get_ipython`, for a method that contains a magic or a shell command."""

    def __call__(self, *arguments: Any) -> IPythonStub:
        return self

    def __getattr__(self, name: str) -> IPythonStub:
        return self


class WorkerServer:
    def __init__(self) -> None:
        self._is_busy = False
        self._importer = SubmissionImporter()
        self._dispatcher = MethodDispatcher()

    def interrupt(self, *signal_arguments: object) -> None:
        if self._is_busy:
            raise CallTimeout

    def handle_request(self, request: LoadRequest | CallRequest) -> Response:
        self._is_busy = True
        try:
            if isinstance(request, LoadRequest):
                response = self._load_class(request)
            else:
                if request.is_first_call:
                    _reset_random_generators()
                response = self._dispatcher.dispatch(request)
            self._is_busy = False
        except BaseException as error:
            self._is_busy = False
            response = Response(describe_student_error(error))
        return response

    def _load_class(self, request: LoadRequest) -> Response:
        _reset_random_generators()
        response = Response()
        cls = self._importer.load_class(request, response)
        warnings.simplefilter("ignore")
        if not isinstance(cls, type):
            error = describe_student_error(TypeError(f"{request.class_name} is not a class"))
            response.error = response.load_errors[-1] if response.load_errors else error
            return response
        self._dispatcher.classes[request.class_id] = cls
        for name in [name for name in dir(cls) if name not in vars(object) or name == "__init__"][
            -500:
        ]:
            response.members[sanitize_text(name)] = _find_function_start(cls, name)
        return response


def _find_function_start(cls: type, name: str) -> StackFrame | None:
    with suppress(Exception):  # not a method or a property
        member = getattr(cls, name)
        code = unwrap(getattr(member, "fget", member)).__code__
        return StackFrame(sanitize_text(code.co_filename), code.co_firstlineno)
    return None


def _reset_random_generators() -> None:
    """Make a submission that uses random numbers get the same result in every run."""
    random.seed(0)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(0)
        numpy_random.bit_generator.randbits = random.Random(0).getrandbits  # for default_rng()


def serve_requests(request_fd: int, response_fd: int) -> None:
    requests, responses = os.fdopen(request_fd, "rb"), os.fdopen(response_fd, "wb")
    server = WorkerServer()
    if sys.platform != "win32":
        signal.signal(signal.SIGUSR1, server.interrupt)
    null_fd = os.open(os.devnull, os.O_RDWR)
    for standard_fd in (0, 1, 2):
        os.dup2(null_fd, standard_fd)
    sys.stdout = stdout = BoundedOutputBuffer(os.fdopen(null_fd, "wb"))
    vars(builtins).update(display=print, get_ipython=IPythonStub(), exit=sys.exit, quit=sys.exit)
    gc.enable()
    send_message(responses, Response(pid=os.getpid()))
    while message := receive_message(requests):
        stdout.text = ""
        response = server.handle_request(REQUEST_DECODER.decode(message))
        response.stdout = sanitize_message(stdout.text)
        send_message(responses, response)
    os._exit(0)
