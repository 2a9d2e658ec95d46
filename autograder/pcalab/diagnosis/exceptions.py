"""Describes an exception that student code raised as plain data."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import CO_OPTIMIZED, isroutine
from traceback import walk_tb
from types import FrameType
from typing import Any, Literal, NamedTuple

from numpy import ndarray

type ErrorKind = Literal["exception", "timeout", "memory", "disk", "crash"]


class CallTimeout(SystemExit):
    """Raised into code that exceeds its time limit. `except Exception` does not catch it."""


class StackFrame(NamedTuple):
    file: str
    line_number: int


@dataclass(frozen=True)
class ExecutionError:
    kind: ErrorKind
    type_name: str = ""
    message: str = ""
    frames: tuple[StackFrame, ...] = ()  # in student code only, outermost first
    variables: dict[str, str] = field(default_factory=dict)  # as in "X": "has shape (4, 3)"

    @property
    def is_fatal(self) -> bool:
        return self.kind != "exception"


def describe_exception(
    error: BaseException, is_student_frame: Callable[[FrameType], bool]
) -> ExecutionError:
    frames, variables = [], {}
    for frame, line_number in walk_tb(error.__traceback__):
        if is_student_frame(frame):
            frames.append(StackFrame(frame.f_code.co_filename, line_number or frame.f_lineno or 0))
            if frame.f_code.co_flags & CO_OPTIMIZED:  # a function, not a module
                variables = get_variables(frame)
    kind: ErrorKind = "exception"
    if isinstance(error, MemoryError | CallTimeout):
        kind = "memory" if isinstance(error, MemoryError) else "timeout"
    facts = {name: fact for name, value in variables.items() if (fact := _describe_variable(value))}
    counts = Counter(frames)
    if isinstance(error, RecursionError):  # it is raised at an arbitrary line, outside the cycle
        counts -= Counter(counts.keys())
    return ExecutionError(kind, type(error).__name__, str(error), tuple(counts), facts)


def get_variables(frame: FrameType) -> dict[str, Any]:
    """Return the local variables of `frame`, and the attributes of its `self` as "self.name"."""
    attributes = getattr(frame.f_locals.get("self"), "__dict__", {})
    return {f"self.{name}": value for name, value in attributes.items()} | dict(frame.f_locals)


def _describe_variable(value: object) -> str:
    if isinstance(value, ndarray):
        return f"has shape {value.shape}"
    if value is None or value is ...:
        return "is None" if value is None else "is still `...`"
    return "is a function, not its result" if isroutine(value) else ""
