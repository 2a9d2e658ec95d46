"""Finds a class's faults: takes the first faulty segment, repairs or overrides it, and repeats."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cache

import numpy as np

from pcalab.cases import Case, CaseSet
from pcalab.checks import COMPONENT_CHECK_IDS, MEAN_CHECK_IDS, PASSED, CheckOutcome
from pcalab.comparison import get_component_rows
from pcalab.diagnosis.public_data import PublicData
from pcalab.diagnosis.steps import CENTER, DECOMPOSE, MEAN, SELECT, STEPS_BY_METHOD, Step
from pcalab.execution.client import SLOW_SUBMISSION_FACTOR
from pcalab.execution.remote_checks import create_runner
from pcalab.execution.session import Session
from pcalab.localization.analysis import ClassAnalysis
from pcalab.localization.call_trace import iter_traces
from pcalab.localization.captured_values import is_step_verified
from pcalab.localization.class_source import ClassSource
from pcalab.localization.faults import Fault, FaultKind
from pcalab.localization.own_values import is_verified_as_written
from pcalab.localization.patching import PatchedSession, PatchSet
from pcalab.localization.step_faults import FaultySegment
from pcalab.localization.typo_repair import iter_repairs

MAX_REPAIR_ATTEMPTS = 60


@dataclass(frozen=True)
class SegmentOverride:
    faulty: FaultySegment
    fault: Fault
    previous_state: Localization

    @property
    def may_have_other_form(self) -> bool:
        """Whether later code may expect the class's own form of the overridden variable."""
        step, value = self.faulty.segment.step, self.faulty.value
        if step in (None, MEAN) or self.fault.kind is FaultKind.MISSING:
            return False
        shape = step.get_expected_value(self.faulty.trace.case).shape
        own_shape = value.shape if isinstance(value, np.ndarray) else shape
        if step is SELECT:  # both layouts are tried
            return not self.faulty.is_skeleton_line and own_shape not in (shape, shape[::-1])
        return own_shape == shape[::-1] != shape or not self.faulty.is_skeleton_line


@dataclass(frozen=True)
class Localization:
    """The faults so far, and a session in which they are repaired or overridden."""

    session: PatchedSession
    faults: tuple[Fault, ...] = ()
    overrides: tuple[SegmentOverride, ...] = ()


def start_localization(source: ClassSource, unpatched: Session) -> Localization:
    return Localization(PatchedSession(unpatched.client, PatchSet(ClassAnalysis(source))))


def find_failing_methods(source: ClassSource, outcomes: dict[str, CheckOutcome]) -> list[str]:
    """Return the methods with a step whose result does not pass all of its checks."""
    methods = []
    for method, steps in STEPS_BY_METHOD.items():
        check_ids = [check_id for step in steps for check_id in step.check_ids]
        is_failing = any(outcomes.get(check_id, PASSED) is not PASSED for check_id in check_ids)
        if is_failing and (method in ("fit", "transform") or source.get_function(method)):
            methods.append(method)
    return methods


class Localizer:
    """Examines `methods` on `cases`. `unpatched` runs the class as it is written."""

    def __init__(self, unpatched: Session, cases: CaseSet, methods: list[str], data: PublicData):
        self._unpatched, self._cases, self._data = unpatched, cases, data
        self._later_methods = [method for method in methods if method != "fit"]
        self._examines_fit = "fit" in methods
        self._repair_attempt_count = 0

    def localize_faults(self, state: Localization) -> Localization:
        while faulty := self._find_faulty_segment(state.session, self._select_cases(state)):
            patches = state.session.patches
            is_after_fit = faulty.segment.method != "fit" or not faulty.segment.steps
            if is_after_fit and _should_try_columns(state):
                # Later code is correct if it works with either layout of the components.
                sessions = [
                    state.session.replace_patches(uses_columns=flag) for flag in (True, False)
                ]
                results = [self.localize_faults(replace(state, session=s)) for s in sessions]
                return min(results, key=lambda result: len(result.faults))
            if faulty.segment.step in patches.overridden_steps:
                next_state = _skip_last_statement(state, faulty)
            else:
                next_state = (
                    self._repair_typos(state, faulty)
                    or _merge_verified_step(state, faulty)
                    or _merge_overridden_step(state, faulty)
                    or self._override_segment(state, faulty)
                )
            if next_state.session.patches == patches:  # no patch lets the method continue
                return next_state
            state = next_state
        return state

    def _select_cases(self, state: Localization) -> list[Case]:
        cases = select_safe_cases(self._cases, state).by_parameter["case"]
        if state.faults and state.session.client.budget.exceeds(SLOW_SUBMISSION_FACTOR):
            return self._cases.typical
        return cases

    def _find_faulty_segment(
        self, session: PatchedSession, cases: Sequence[Case]
    ) -> FaultySegment | None:
        has_fit_override = any(step.method == "fit" for step in session.patches.overridden_steps)
        for case in cases:
            methods = [
                m for m in self._later_methods if m == "transform" or case in self._cases.typical
            ]
            for trace in iter_traces(session, case, methods):
                if trace.method == "fit" and not (self._examines_fit or trace.response.error):
                    continue
                segment = trace.find_faulty_segment()
                # An override may break code that is correct for the class's own values.
                if segment and not (
                    has_fit_override and is_verified_as_written(segment, self._unpatched, case)
                ):
                    return FaultySegment(segment, trace)
        return None

    def _repair_typos(
        self, state: Localization, faulty: FaultySegment, is_nested: bool = False
    ) -> Localization | None:
        """Return the state after the repairs that verify the segment, if there are such repairs."""
        cases = [
            case for case in self._cases.by_parameter["case"] if faulty.trace.case in case.batches
        ]
        cases = list(dict.fromkeys([self._cases.typical[0], *cases]))
        for repair in iter_repairs(faulty):
            self._repair_attempt_count += 1
            if self._repair_attempt_count > MAX_REPAIR_ATTEMPTS:
                return None
            session = PatchedSession(state.session.client, repair.patches)
            step = faulty.segment.step or SELECT
            typo = Fault(FaultKind.TYPO, repair.diagnosis, check_ids=step.check_ids)
            is_skip = repair.patches.skipped != state.session.patches.skipped
            typos = () if is_skip and _find_blocker(state, faulty) else (typo,)
            repaired = replace(state, session=session, faults=state.faults + typos)
            if repair.is_certain and not is_nested:
                return repaired
            remaining = self._find_faulty_segment(session, cases)
            if is_skip and remaining and _has_same_setter(remaining, faulty):
                continue  # another checkpoint needs the statement
            if remaining is None or _is_after(remaining, faulty):
                return repaired
            has_new_error = remaining.error and remaining.error != faulty.error and not is_skip
            if has_new_error and (result := self._repair_typos(repaired, remaining, True)):
                return result
        return None

    def _override_segment(self, state: Localization, faulty: FaultySegment) -> Localization:
        check_ids, case = self._order_checks(state, faulty)
        # The diagnosis has to explain the check that is charged, so it comes from that one's case.
        if case and faulty.trace.case not in case.batches:
            other = self._find_faulty_segment(state.session, [case])
            if other and other.segment is faulty.segment:
                faulty = other
        fault = faulty.create_fault(self._data, _find_blocker(state, faulty))
        fault = replace(fault, check_ids=check_ids)
        overrides = (*state.overrides, SegmentOverride(faulty, fault, state))
        steps = state.session.patches.overridden_steps | set(faulty.segment.steps[-1:])
        session = state.session.replace_patches(overridden_steps=steps)
        state = Localization(session, (*state.faults, fault), overrides)
        if faulty.error or not faulty.segment.steps:
            return _skip_last_statement(state, faulty)
        return state

    def _order_checks(
        self, state: Localization, faulty: FaultySegment
    ) -> tuple[tuple[str, ...], Case | None]:
        """Return the step's checks, from the first that fails, and the case that fails it."""
        check_ids = faulty.segment.step.check_ids if faulty.segment.step else COMPONENT_CHECK_IDS
        if check_ids == MEAN_CHECK_IDS or faulty.error:
            return check_ids, None
        session = state.session if state.faults else self._unpatched
        runner = create_runner(session, select_safe_cases(self._cases, state))
        for index, check_id in enumerate(check_ids):
            outcome = runner.run([check_id])[check_id]
            if outcome is not PASSED:
                return (*check_ids[index:], *reversed(check_ids[:index])), outcome.case
        return check_ids, None


def select_safe_cases(cases: CaseSet, state: Localization) -> CaseSet:
    """Exclude the long data if an overridden decomposition, which still runs, may take n for d."""
    for override in state.overrides:
        if {CENTER, DECOMPOSE}.intersection(override.faulty.segment.steps):
            return _exclude_long_cases(cases)
    return cases


@cache
def _exclude_long_cases(cases: CaseSet) -> CaseSet:
    return replace(cases, special=[case for case in cases.special if not case.is_long])


def _is_after(later: FaultySegment, earlier: FaultySegment) -> bool:
    """Return whether a repair of `earlier` verified it, given that `later` is the next fault."""
    methods = list(STEPS_BY_METHOD)
    if later.segment.method != earlier.segment.method:
        return methods.index(later.segment.method) > methods.index(earlier.segment.method)
    if not (earlier.segment.steps or later.segment.steps):
        return later.error != earlier.error
    is_other_step = not set(later.segment.steps) & set(earlier.segment.steps)
    return is_other_step and later.segment.end >= earlier.segment.end


def _has_same_setter(first: FaultySegment, second: FaultySegment) -> bool:
    return first.segment.setter is not None and first.segment.setter is second.segment.setter


def _skip_last_statement(state: Localization, faulty: FaultySegment) -> Localization:
    """Skip the statement that ended the call."""
    position = faulty.segment.method, faulty.trace.last_statement_index
    skipped = state.session.patches.skipped | {position}
    return replace(state, session=state.session.replace_patches(skipped=skipped))


def _merge_verified_step(state: Localization, faulty: FaultySegment) -> Localization | None:
    """Drop a checkpoint whose variable is wrong, if the step's value is in another variable."""
    step = faulty.segment.step
    if not step or not faulty.segment.setter or faulty.error:
        return None
    return _merge_step(state, step) if is_step_verified(step, faulty.verified_values) else None


def _merge_overridden_step(state: Localization, faulty: FaultySegment) -> Localization | None:
    """Undo the override of a local variable that `faulty` may have expected in another form."""
    reads = {name for statement in faulty.suspects for name in statement.reads}
    for override in state.overrides:
        segment = override.faulty.segment
        is_input = segment.method == faulty.segment.method and reads.intersection(segment.targets)
        if not (segment.step and segment.step.is_local and is_input):
            continue
        own_response = override.faulty.trace.session.execute(faulty.trace.history)
        if override.may_have_other_form or (faulty.error and not own_response.error):
            return _merge_step(override.previous_state, segment.step)
    return None


def _merge_step(state: Localization, step: Step) -> Localization:
    analysis = state.session.patches.analysis
    merged_analysis = ClassAnalysis(analysis.source, analysis.merged_steps | {step})
    return replace(state, session=state.session.replace_patches(analysis=merged_analysis))


def _find_blocker(state: Localization, faulty: FaultySegment) -> Fault | None:
    """Return an earlier fault from which `faulty` may have received an unverified input."""
    inputs = faulty.trace.analysis.find_dependencies(faulty.suspects)
    positions = {(statement.method, statement.index) for statement in inputs}
    reads = {name for statement in inputs for name in statement.reads}
    for override in state.overrides:
        segment = override.faulty.segment
        if positions & {(statement.method, statement.index) for statement in segment.statements}:
            return override.fault
        if segment.step is SELECT and segment.variable in reads and override.may_have_other_form:
            return override.fault
    skipped = [s for s in inputs if (s.method, s.index) in state.session.patches.skipped]
    skipped_lines = {line for statement in skipped for line in statement.lines}
    return next((f for f in state.faults if skipped_lines.intersection(f.diagnosis.lines)), None)


def _should_try_columns(state: Localization) -> bool:
    """Return whether the components are overridden, and the class's own are or may be columns."""
    for override in state.overrides:
        faulty, value = override.faulty, override.faulty.value
        if faulty.segment.step is not SELECT or state.session.patches.uses_columns is not None:
            continue
        if not isinstance(value, np.ndarray) or value.ndim != 2:
            return not faulty.is_skeleton_line and override.fault.kind is not FaultKind.MISSING
        rows = get_component_rows(value, faulty.trace.case.components)
        if rows is None:
            return bool(value.shape[0] != value.shape[1] == faulty.trace.case.k)
        is_ambiguous = value.shape[0] == value.shape[1] and not faulty.is_skeleton_line
        return is_ambiguous or rows is not value
    return False
