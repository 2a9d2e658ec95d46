"""Diagnoses the first fault of a live class."""

import re
from functools import partial
from itertools import chain

import numpy as np

from pcalab.cases import Case
from pcalab.checks import Check, CheckOutcome, create_estimator
from pcalab.comparison import MISSING, NONE, Value
from pcalab.diagnosis import messages
from pcalab.diagnosis.exceptions import CallTimeout, describe_exception
from pcalab.diagnosis.messages import Diagnosis, create_diagnosis
from pcalab.diagnosis.misconceptions import RAISED
from pcalab.diagnosis.public_data import load_public_data
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.diagnosis.step_diagnosis import diagnose_misconception, diagnose_mismatch
from pcalab.diagnosis.steps import RATIO, STEPS_BY_METHOD, Step
from pcalab.student.method_lines import LinesByStep, find_step_lines, quote_line
from pcalab.student.time_limit import limit_call_time
from pcalab.student.tracing import run_unattended, trace_method

BLANK_PATTERN = re.compile(r"(=|return) *\.\.\. *(#.*)?$|raise NotImplementedError")


class FirstFaultFinder:
    def __init__(self, cls: type) -> None:
        self._cls, self._data = cls, load_public_data()
        self.lines_by_method = {method: find_step_lines(cls, method) for method in STEPS_BY_METHOD}
        self.stdout = ""  # what the faulty method printed

    def diagnose(self, check: Check, outcome: CheckOutcome) -> Diagnosis:
        """Return the first fault that can explain why `check` did not pass."""
        if isinstance(outcome.error, CallTimeout):
            return self._diagnose_exception(outcome.error, "The class")
        case = outcome.case or self._data.cases.integer
        methods = ["fit", check.id.replace("-", "_") if check.is_optional else "transform"]
        if check.group == "fit" or check.id == "ill-conditioned":
            methods = [] if case is self._data.cases.ill_conditioned else ["fit"]
        with limit_call_time(self._data.timeout_seconds), np.errstate(all="ignore"):
            for method in methods:
                for batch in case.batches if method == "transform" else [case]:
                    if diagnosis := self._diagnose_method(method, batch):
                        return diagnosis
            with run_unattended():
                return self._diagnose_check(check, outcome, case)

    def _diagnose_method(self, method: str, case: Case) -> Diagnosis | None:
        trace, lines_by_step = trace_method(self._cls, method, case), self.lines_by_method[method]
        step, value = trace.find_faulty_step(case, lines_by_step)
        if step is None:
            return None
        self.stdout = trace.stdout
        lines = lines_by_step.get(step, ())
        if step is RATIO:  # fit computes what it returns
            lines = self.lines_by_method["fit"].get(None, ()) + lines
        if diagnosis := _diagnose_absent_value(step, value, lines, lines_by_step):
            return diagnosis
        observe = partial(self._get_incorrect_value, step)
        if diagnosis := diagnose_misconception(step, lines, case, observe, self._data):
            return diagnosis
        if trace.error and value is RAISED:
            return self._diagnose_exception(trace.error, f"On {case}, `{method}`")
        steps = STEPS_BY_METHOD[method][: STEPS_BY_METHOD[method].index(step) + 1]
        while any(earlier in lines_by_step for earlier in steps[:-1]):
            steps = steps[1:]
        return diagnose_mismatch(steps, lines, case, observe, self._data)

    def _get_incorrect_value(self, step: Step, case: Case) -> Value | None:
        for method in dict.fromkeys(["fit", step.method]):
            trace = trace_method(self._cls, method, case, use_case_signs=True)
            faulty_step, value = trace.find_faulty_step(case, self.lines_by_method[method])
            if faulty_step:
                return value if faulty_step is step else None
        return None

    def _diagnose_check(self, check: Check, outcome: CheckOutcome, case: Case) -> Diagnosis:
        error = outcome.error
        if check.id == "input-untouched":
            try:  # these arrays are read-only, so NumPy raises at the line that writes
                pca = create_estimator(self._cls, case.k)
                pca.fit(case.X_train)
                pca.transform(case.X_train)
            except ValueError as write_error:
                error = write_error
        raised = self._diagnose_exception(error, "The class") if error else None
        cause_id = messages.get_cause_id(check, partial(create_estimator, self._cls), case)
        if raised and outcome.error and check.parameters[-1] == "case":
            return raised
        observation = raised.observation if raised and outcome.error else outcome.message
        return create_diagnosis(cause_id, observation, raised.lines if raised else ())

    def _diagnose_exception(self, exception: BaseException, subject: str) -> Diagnosis:
        module = self._cls.__module__
        error = describe_exception(
            exception, lambda frame: frame.f_globals.get("__name__") == module
        )
        lines = [quote_line(self._cls, *frame) for frame in error.frames]
        return messages.diagnose_error(error, subject, (), lines[-1] if lines else None)


def _diagnose_absent_value(
    step: Step, value: Value, lines: tuple[SourceLine, ...], lines_by_step: LinesByStep
) -> Diagnosis | None:
    if blanks := [line for line in lines if BLANK_PATTERN.search(line.code)]:
        return create_diagnosis("blank", f"This line should {step.task}.", (blanks[0],))
    if value is NONE and not step.variable:
        last_line = tuple(sorted(chain(*lines_by_step.values())))[-1:]
        return create_diagnosis("no-return", f"`{step.method}` returns None.", lines or last_line)
    if step.variable and not lines and (value is NONE or value is MISSING):
        return create_diagnosis("not-stored", f"`fit` does not set `{step.variable}`.")
    return None
