"""What an instrumented method calls before each statement. See localization/patching.py."""

import sys
from contextlib import suppress
from types import FrameType
from typing import Any

from pcalab.comparison import MISSING, NonArray, to_value
from pcalab.worker.protocol import (
    HOOKS_NAME,
    MAX_CAPTURED_VALUES,
    CapturedValue,
    Response,
    SerializedValue,
    TraceOptions,
    serialize_value,
)

MAX_CAPTURED_BYTES = 2_000_000
LINEAR_ALGEBRA_MODULES = ("numpy.linalg", "scipy.linalg", "scipy.sparse.linalg")


class Tracer:
    """The tracing state of one call. Other methods that it calls run as they are written."""

    def __init__(self, method: str, instance: Any, options: TraceOptions, response: Response):
        self.method, self.options = method, options
        self._instance, self._response = instance, response
        self._captured_bytes = 0
        self._frame_id = 0  # a reference would keep the method's variables alive

    def enter_statement(self, index: int, frame: FrameType) -> bool:
        self._frame_id = self._frame_id or id(frame)
        if id(frame) != self._frame_id:  # a recursive call
            return True
        for name in self.options.watched.get(index, ()):
            self._capture_variable(index, name, frame)
        for name, value in self.options.overrides.get(index, {}).items():
            if name.startswith("self."):
                self.set_attribute(name, value)
            else:
                frame.f_locals[name] = value.to_array().copy()
        self._response.statement_index = index
        return index not in self.options.skipped

    def set_attribute(self, variable: str, value: SerializedValue) -> None:
        with suppress(AttributeError):  # a read-only property
            setattr(self._instance, variable.removeprefix("self."), value.to_array().copy())

    def capture_callee(self, frame: FrameType, event: str, result: Any) -> None:
        """A profile function that reports helpers' variables, and decompositions' in and output."""
        if event != "return" or frame.f_back is None or HOOKS_NAME not in frame.f_back.f_globals:
            return
        values = list(frame.f_locals.values())
        if frame.f_globals.get("__name__", "").startswith(LINEAR_ALGEBRA_MODULES):
            values = values[:1]
        elif HOOKS_NAME not in frame.f_globals:
            return
        index, function = self._response.statement_index, frame.f_code.co_name
        self._capture(index, f"{function}()", result, matrices_only=True)
        for value in values:
            self._capture(index, f"{function}.local", value, matrices_only=True)

    def _capture_variable(self, index: int, name: str, frame: FrameType) -> None:
        value = frame.f_locals.get(name, MISSING)
        if name.startswith("self."):
            with suppress(Exception):
                value = getattr(self._instance, name.removeprefix("self."))
        if isinstance(value, tuple) and self.options.captures_callees:
            name += "[]"  # the variable itself is not the matrix
        self._capture(index, name, value, matrices_only=self.options.captures_callees)

    def _capture(self, index: int, name: str, value: Any, matrices_only: bool) -> None:
        for item in value[:3] if matrices_only and isinstance(value, tuple) else [value]:
            # eig may return complex vectors for directions in which the data has no variance.
            converted = to_value(item, ignore_imaginary=True)
            if matrices_only and (isinstance(converted, NonArray) or converted.ndim != 2):
                continue
            serialized = serialize_value(converted)
            self._captured_bytes += len(serialized.data)
            has_capacity = len(self._response.captured) < MAX_CAPTURED_VALUES
            if has_capacity and self._captured_bytes < MAX_CAPTURED_BYTES:
                self._response.captured.append(CapturedValue(index, name, serialized))


active_tracer: Tracer | None = None


def enter_statement(method: str, index: int) -> bool:
    """Report and override variables before statement `index`, and return whether to run it."""
    if active_tracer is None or active_tracer.method != method:
        return True
    return active_tracer.enter_statement(index, sys._getframe(1))
