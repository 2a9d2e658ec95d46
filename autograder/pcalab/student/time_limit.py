"""Interrupts a method of the student's class that does not return."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from pcalab.cases import LONG_DATA_TIMEOUT_FACTOR
from pcalab.diagnosis.exceptions import CallTimeout
from pcalab.names import CALLED_METHODS

POLL_INTERVAL_SECONDS = 0.1
UNTIMED_MODULES = ("bdb", "pdb", "importlib", "_frozen_importlib", "_pydev", "debugpy")


@contextmanager
def limit_call_time(timeout_seconds: float) -> Iterator[None]:
    """Raise CallTimeout in any one call that exceeds `timeout_seconds` outside a debugger."""
    stop_event = threading.Event()
    arguments = (threading.get_ident(), timeout_seconds, stop_event)
    threading.Thread(target=_monitor_thread, args=arguments, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


def _monitor_thread(thread_id: int, timeout_seconds: float, stop_event: threading.Event) -> None:
    timed_frame, elapsed_seconds = None, 0.0
    while not stop_event.wait(POLL_INTERVAL_SECONDS):
        frames = [frame for frame, _ in walk_stack(sys._current_frames()[thread_id])]
        calls = [index for index, frame in enumerate(frames) if _is_timed(frame)]
        if not calls:
            continue
        *callees, call_frame = frames[: calls[-1] + 1]
        if call_frame is not timed_frame:
            timed_frame, elapsed_seconds = call_frame, 0.0
        if not any(f.f_globals.get("__name__", "").startswith(UNTIMED_MODULES) for f in callees):
            elapsed_seconds += POLL_INTERVAL_SECONDS
        # The longest limit that the grader grants, so that nothing it accepts is stopped here.
        if elapsed_seconds > timeout_seconds * LONG_DATA_TIMEOUT_FACTOR:
            exception = ctypes.py_object(CallTimeout)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), exception)
            elapsed_seconds = 0.0


def _is_timed(frame: FrameType) -> bool:
    is_import = frame.f_code.co_name == "<module>" and frame.f_globals["__name__"] == "my_pca"
    return is_import or frame.f_code.co_name in CALLED_METHODS
