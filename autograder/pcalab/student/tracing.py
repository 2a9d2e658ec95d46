"""Calls one method of a live class, and compares its variables with the stored values."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from pcalab.cases import Case
from pcalab.checks import create_estimator
from pcalab.comparison import MISSING, Array, Value, compute_signs, get_component_rows, to_value
from pcalab.diagnosis.misconceptions import RAISED
from pcalab.diagnosis.steps import STEPS_BY_METHOD, Step, find_incorrect_steps, get_arguments
from pcalab.names import ATTRIBUTES
from pcalab.student.method_lines import LinesByStep


@dataclass
class MethodTrace:
    method: str
    variables: dict[str, Any] = field(default_factory=dict)  # "" is the return value
    last_line_number: int = 0
    signs: Array | float = 1
    error: BaseException | None = None
    stdout: str = ""

    def record_event(self, frame: FrameType, event: str, argument: object) -> None:
        """A profile function. A "return" event also occurs when the method raises."""
        if event == "return" and frame.f_code.co_name == self.method:
            self.variables, self.last_line_number = dict(frame.f_locals), frame.f_lineno or 0

    def find_faulty_step(self, case: Case, lines_by_step: LinesByStep) -> tuple[Step | None, Value]:
        values = {}
        unfinished_steps = []
        for step in STEPS_BY_METHOD[self.method]:
            lines = lines_by_step.get(step)
            if self.error and not (lines and lines[-1].number < self.last_line_number):
                unfinished_steps += [step] if lines else []
            elif lines or not step.is_local:
                values[step] = to_value(self.variables.get(step.variable, MISSING), step.is_local)
        for step in find_incorrect_steps(values, case, self.signs):
            return step, values[step]
        if self.error:
            return (unfinished_steps or STEPS_BY_METHOD[self.method][-1:])[0], RAISED
        return None, MISSING


@contextmanager
def run_unattended() -> Iterator[io.StringIO]:
    """Capture standard output and ignore `breakpoint()`, as the grader does."""
    breakpoint_hook, sys.breakpointhook = sys.breakpointhook, lambda *arguments: None
    try:
        with redirect_stdout(io.StringIO()) as stdout:
            yield stdout
    finally:
        sys.breakpointhook = breakpoint_hook


def trace_method(cls: type, method: str, case: Case, use_case_signs: bool = False) -> MethodTrace:
    trace, pca, profiler = MethodTrace(method), None, sys.getprofile()
    with run_unattended() as stdout:
        try:
            pca = create_estimator(cls, case.k)
            if method != "fit":
                pca.fit(case.X_train.copy())
                if use_case_signs:
                    with suppress(AttributeError):  # a read-only property
                        pca.components = case.components.copy()
                rows = get_component_rows(to_value(pca.components), case.components)
                trace.signs = compute_signs(rows, case.components)
            arguments = [array.copy() for array in get_arguments(method, case, trace.signs)]
            sys.setprofile(trace.record_event)
            result = getattr(pca, method)(*arguments)
            trace.variables[""] = result
        except (Exception, SystemExit) as error:
            trace.error = error
        finally:
            sys.setprofile(profiler)
    trace.variables |= {f"self.{name}": getattr(pca, name, MISSING) for name in ATTRIBUTES}
    trace.stdout = stdout.getvalue()
    return trace
