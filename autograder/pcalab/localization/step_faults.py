"""Turns a faulty segment into a Fault: its unverified steps, its kind and its diagnosis."""

from copy import replace
from functools import cached_property

import numpy as np

from pcalab.cases import Case
from pcalab.comparison import NONE, Value
from pcalab.diagnosis.messages import Diagnosis, create_diagnosis
from pcalab.diagnosis.misconceptions import RAISED
from pcalab.diagnosis.public_data import PublicData
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.diagnosis.step_diagnosis import diagnose_misconception, diagnose_mismatch
from pcalab.diagnosis.steps import CENTER, MEAN, RECENTER, RETURN, SELECT, Step, get_arguments
from pcalab.execution.session import Call
from pcalab.localization.call_trace import CallTrace, iter_traces
from pcalab.localization.captured_values import (
    VerifiedValue,
    find_verified_values,
    is_step_verified,
)
from pcalab.localization.class_source import resolve_last_frame
from pcalab.localization.error_diagnosis import diagnose_remote_error
from pcalab.localization.fault_lines import find_suspect_statements, select_lines
from pcalab.localization.faults import Fault, FaultKind
from pcalab.localization.patching import PatchedSession
from pcalab.localization.placeholders import find_blanks, is_placeholder
from pcalab.localization.segments import Segment
from pcalab.names import METHODS


class FaultySegment:
    """In the call of `trace`, `segment` raised or produced an incorrect value."""

    def __init__(self, segment: Segment, trace: CallTrace) -> None:
        self.segment, self.trace = segment, trace
        self._analysis = trace.analysis
        self._source = self._analysis.source
        self.value = trace.get_value(segment)
        is_last = trace.response.error and trace.last_segment is segment
        self.error = trace.response.error if is_last else None
        self.suspects = find_suspect_statements(segment, trace)
        self.is_skeleton_line = self._analysis.is_skeleton_line(segment)

    @cached_property
    def verified_values(self) -> list[VerifiedValue]:
        if self.is_skeleton_line or (self.error and self.error.is_fatal):
            return []
        return find_verified_values(self.trace) if self.segment.method in METHODS else []

    @cached_property
    def unverified_steps(self) -> tuple[Step, ...]:
        values = [
            value for value in self.verified_values if value.statement.index < self.segment.end
        ]
        steps = [step for step in self.segment.steps[:-1] if not is_step_verified(step, values)]
        if steps and self.segment.step is RETURN:  # returning is part of projecting
            return tuple(steps)
        return (*steps, *self.segment.steps[-1:])

    @cached_property
    def lines(self) -> tuple[SourceLine, ...]:
        return select_lines(self.suspects, self.segment, self.verified_values, self._analysis)

    def create_fault(self, data: PublicData, blocker: Fault | None) -> Fault:
        """`blocker` is an earlier fault whose values this segment may have used."""
        kind, steps = FaultKind.INCORRECT, self.unverified_steps
        blanks = find_blanks(self.segment, self.suspects)
        if self._is_missing(has_blanks=bool(blanks)):
            kind = FaultKind.MISSING
        is_recognized = False
        if blanks:
            lines = tuple(line for statement in blanks for line in statement.lines)
            diagnosis = self._diagnose_blank(lines)
        elif certain := self._diagnose_structure(kind):
            diagnosis, is_recognized = certain, certain.id == "no-return"
        elif (cause := self._diagnose_cause(data)) and (
            not blocker or cause.id == blocker.diagnosis.id
        ):
            diagnosis, is_recognized = cause, kind is FaultKind.INCORRECT
        elif blocker and kind is FaultKind.INCORRECT:
            diagnosis = blocker.diagnosis
            if blocker.kind is not FaultKind.TYPO:  # a skipped statement that a step needs is wrong
                kind = FaultKind.UNCHECKED
        else:
            diagnosis = self._diagnose_symptom(data)
        if kind is FaultKind.MISSING and diagnosis.id not in ("blank", "no-mean"):
            tasks = ", or to ".join(step.task for step in steps)
            note = f"That is no attempt to {tasks}, since it does not work on that step's input."
            diagnosis = replace(diagnosis, observation=f"{diagnosis.observation}\n{note}")
        is_skeleton_line = self.is_skeleton_line and not blocker and diagnosis.id != "global-data"
        return Fault(kind, diagnosis, steps, (), is_recognized, is_skeleton_line)

    def _is_missing(self, has_blanks: bool) -> bool:
        segment = self.segment
        if segment.method not in METHODS or self.unverified_steps in ((), (RETURN,)):
            return False
        is_mean_unset = segment.step is MEAN and not segment.setter and not has_blanks
        if is_mean_unset and is_step_verified(CENTER, self.verified_values):
            return False  # correctly centered data shows that the mean was computed
        return has_blanks or is_placeholder(segment, self._analysis)

    def _diagnose_blank(self, lines: tuple[SourceLine, ...]) -> Diagnosis:
        observation = f"This line of `{self.segment.method}` is not filled in."
        if self.is_skeleton_line:
            observation += f" It should {self.segment.steps[0].task}."
        return create_diagnosis("blank", observation, lines)

    def _diagnose_structure(self, kind: FaultKind) -> Diagnosis | None:
        """Return a diagnosis that follows from the source, whatever the inputs were."""
        segment, method, value = self.segment, self.segment.method, self.value
        if method in METHODS and self._source.is_untouched(method):
            state = "is not filled in" if self._source.has_member(method) else "is not in the class"
            return create_diagnosis("blank", f"`{method}` {state}.")
        error_line = (
            resolve_last_frame(self._source.program, self.error.frames) if self.error else None
        )
        for diagnosis in self._source.program.definition_errors:
            is_whole_fault = bool(self.lines) and set(self.lines) <= set(diagnosis.lines)
            if diagnosis.id == "syntax-error" and (is_whole_fault or error_line in diagnosis.lines):
                return diagnosis
        if self.error and self.error.is_fatal:
            return diagnose_remote_error(self._source, self.error, f"`{method}`", self.lines)
        if segment.steps and not segment.variable and value is NONE:
            return create_diagnosis("no-return", f"`{method}` returns None.", self.lines)
        if self.error or not segment.variable or segment.setter or isinstance(value, np.ndarray):
            return None
        observation = f"No line of `{method}` sets `{segment.variable}`."
        if kind is FaultKind.MISSING:
            cause_id = "no-mean" if segment.step is MEAN else "missing-step"
        else:
            cause_id = "not-stored" if segment.step in (MEAN, SELECT) else "mismatch"
        return create_diagnosis(cause_id, observation, self.lines)

    def _diagnose_cause(self, data: PublicData) -> Diagnosis | None:
        step, diagnosis = self.segment.step, None
        if step:
            diagnosis = diagnose_misconception(
                step, self.lines, self.trace.case, self._get_incorrect_value, data
            )
        is_about_k = diagnosis is not None and diagnosis.id == "ignores-k"
        if (is_about_k or not diagnosis) and (name := self._find_global_data(is_about_k)):
            method = self.segment.method
            observation = (
                f"`{method}` reads `{name}`, which is neither its parameter nor set in it."
            )
            return create_diagnosis("global-data", observation, self.lines)
        return diagnosis

    def _find_global_data(self, includes_literals: bool) -> str:
        function = self._source.get_function(self.segment.method)
        local_names = (
            {parameter.arg for parameter in function.node.args.args} if function else set()
        )
        local_names.update(*(s.writes for s in self._analysis.statements[self.segment.method]))
        reads = {
            name for statement in self.suspects for name in statement.value_reads
        } - local_names
        # An upper-case name is a constant, unless it is the single letter of a matrix.
        reads = {name for name in reads if not name.isupper() or len(name) == 1}
        for statement in self._source.program.statements:
            is_data = includes_literals or not statement.is_literal_assignment
            names = statement.effects.binds & reads
            if names and is_data and not statement.is_definition_or_import:
                return min(names)
        return ""

    def _diagnose_symptom(self, data: PublicData) -> Diagnosis:
        case, method = self.trace.case, self.segment.method
        if self.error:
            return diagnose_remote_error(
                self._source, self.error, f"On {case}, `{method}`", self.lines
            )
        if not self.segment.steps:
            return create_diagnosis(
                "mismatch", f"On {case}, `{method}` returns too early.", self.lines
            )
        steps = self.unverified_steps
        if self.segment.step not in steps:
            steps += self.segment.steps[-1:]
        return diagnose_mismatch(steps, self.lines, case, self._get_incorrect_value, data)

    @cached_property
    def _reference_signs_session(self) -> PatchedSession:
        return self.trace.session.replace_patches(uses_reference_signs=True)

    def _get_incorrect_value(self, case: Case) -> Value | None:
        session, method = self.trace.session, self.segment.method
        trace = next(iter_traces(session, case, []))
        if method != "fit":
            if trace.find_faulty_segment():
                return None
            if (session.get_signs(trace.history) < 0).any():
                session = self._reference_signs_session
            history = trace.history.extend(Call(case.k, method), *get_arguments(method, case, 1))
            trace = CallTrace(session, history, case, session.get_signs(history))
            first = trace.find_faulty_segment()
            if first and first is not self.segment and first.step is RECENTER:  # on new rows only
                steps = session.patches.overridden_steps | {RECENTER}
                trace = replace(trace, session=session.replace_patches(overridden_steps=steps))
        if trace.find_faulty_segment() is not self.segment:
            return None
        value = trace.get_value(self.segment)
        return RAISED if value is None else value
