"""The messages between the grader and a worker.

Student code can forge responses, so they are bounded and validated against these types.
"""

import re
from functools import cached_property
from math import prod
from typing import IO, Annotated

import numpy as np
from msgspec import Meta, Struct, msgpack

from pcalab.comparison import BLANK, MISSING, NONE, Array, NonArray, Value, format_value
from pcalab.diagnosis.exceptions import ExecutionError, StackFrame
from pcalab.text import sanitize_text

HOOKS_NAME = "__pcalab__"  # the global through which instrumented code calls worker/hooks.py
NO_STATEMENT_INDEX = -1  # the method's body was not entered. Skipping it skips the whole call
MAX_ARRAY_SIZE = 30_000
MAX_CAPTURED_VALUES = 400
MAX_FRAMES = 40
MAX_MESSAGE_LENGTH = 300
MAX_RESPONSE_BYTES = 4_000_000
NONDETERMINISTIC_PATTERN = re.compile(r" at 0x\w+|(?<=pcalab)-\w{8}")
NON_ARRAYS = {value.description: value for value in (NONE, BLANK, MISSING)}
FUNCTION = NON_ARRAYS["a method"] = NonArray("a method")


def sanitize_message(text: str) -> str:
    """Truncate `text`, and remove the addresses and temporary paths that differ between runs."""
    return text and NONDETERMINISTIC_PATTERN.sub("", sanitize_text(text[:MAX_MESSAGE_LENGTH]))


class SerializedValue(Struct, array_like=True, dict=True):
    shape: Annotated[tuple[Annotated[int, Meta(ge=0, le=10**6)], ...], Meta(max_length=4)] = ()
    data: bytes = b""
    description: str = ""  # of a value that is not an array

    def __post_init__(self) -> None:
        if not self.description and len(self.data) != 8 * prod(self.shape):
            raise ValueError(f"{len(self.data)} bytes do not fill the shape {self.shape}")

    @cached_property
    def value(self) -> Value:
        if self.description:
            return NON_ARRAYS.get(self.description) or NonArray(sanitize_message(self.description))
        return self.to_array()

    def to_array(self) -> Array:
        return np.ndarray(self.shape, float, self.data)


def serialize_value(value: Value) -> SerializedValue:
    if isinstance(value, NonArray) or value.ndim > 4 or not _has_valid_size(value):
        return SerializedValue(description=sanitize_message(format_value(value)))
    return SerializedValue(value.shape, value.tobytes())


def _has_valid_size(array: Array) -> bool:
    """An empty array can still have a long axis."""
    return (array.size or max(array.shape)) <= MAX_ARRAY_SIZE


class LoadRequest(Struct, tag=True):
    """Defines a class. Each module is a list of marshalled top-level statements."""

    class_id: int
    main_module: str
    class_name: str
    modules: dict[str, list[bytes]]


class TraceOptions(Struct):
    """What an instrumented method does before each statement, by the statement's index."""

    watched: dict[int, list[str]]  # the variables to report
    overrides: dict[int, dict[str, SerializedValue]]  # the variables to assign
    skipped: frozenset[int]
    result: SerializedValue | None = None  # replaces the return value
    captures_callees: bool = False  # also report the values in helpers and decompositions


class CallRequest(Struct, tag=True, omit_defaults=True):
    """Calls a method, if one is named, and then reads attributes."""

    class_id: int
    instance_index: int
    k: int  # for the constructor, if the instance does not exist yet
    method: str
    argument: SerializedValue | None
    attribute_names: tuple[str, ...]
    is_first_call: bool = False  # discards all instances
    is_integer: bool = False
    is_read_only: bool = False
    perturbation: float = 0  # see worker/perturbation.py
    forces_constructor: bool = False
    infers_arguments: bool = False
    trace: TraceOptions | None = None


class CapturedValue(Struct, array_like=True):
    statement_index: int  # of the statement that runs next or, for a callee, that is running
    name: str  # of a variable, or of a callee followed by "()"
    value: SerializedValue


class Response(Struct, omit_defaults=True):
    error: ExecutionError | None = None
    is_constructor_error: bool = False
    is_os_error: bool = False
    missing_name: str = ""  # a name, an ".attribute" or a "keyword=" that `error` is about
    suggestions: Annotated[list[str], Meta(max_length=4)] = []  # replacements for `missing_name`
    result: SerializedValue | None = None
    attributes: Annotated[dict[str, SerializedValue], Meta(max_length=50)] = {}
    mutated_argument: SerializedValue | None = None
    mutated_result: SerializedValue | None = None  # the array that the previous call returned
    captured: Annotated[list[CapturedValue], Meta(max_length=MAX_CAPTURED_VALUES)] = []
    statement_index: int = NO_STATEMENT_INDEX  # of the last statement that started
    stdout: str = ""
    sklearn_frames: Annotated[list[StackFrame], Meta(max_length=MAX_FRAMES)] = []
    # After a LoadRequest: where each method starts, and the top-level statements that raised.
    members: Annotated[dict[str, StackFrame | None], Meta(max_length=500)] = {}
    load_errors: Annotated[list[ExecutionError], Meta(max_length=300)] = []
    pid: int = 0  # in the handshake, which precedes any student code

    def __post_init__(self) -> None:
        if self.stdout:
            self.stdout = sanitize_message(self.stdout)
        if self.error:
            self.error = sanitize_error(self.error)
        if self.load_errors:
            self.load_errors = list(map(sanitize_error, self.load_errors))


def sanitize_error(error: ExecutionError) -> ExecutionError:
    frames = [StackFrame(sanitize_text(file), n) for file, n in error.frames[:MAX_FRAMES]]
    variables = list(error.variables.items())[:50]
    return ExecutionError(
        error.kind,
        sanitize_message(error.type_name),
        sanitize_message(error.message),
        tuple(frames),
        {sanitize_message(name): sanitize_message(fact) for name, fact in variables},
    )


REQUEST_DECODER: msgpack.Decoder[LoadRequest | CallRequest]
REQUEST_DECODER = msgpack.Decoder(LoadRequest | CallRequest)
RESPONSE_DECODER = msgpack.Decoder(Response)


def send_message(stream: IO[bytes], message: Struct) -> None:
    data = msgpack.encode(message)
    stream.write(len(data).to_bytes(4, "little") + data)
    stream.flush()


def receive_message(stream: IO[bytes], max_bytes: int = 2**32) -> bytes:
    """Return the next message, or b"" at the end of `stream` or if it exceeds `max_bytes`."""
    size = int.from_bytes(stream.read(4), "little")
    return stream.read(size) if size <= max_bytes else b""
