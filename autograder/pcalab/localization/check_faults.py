"""Finds the checks that fail for a reason of their own, such as integer input or a second fit."""

from pcalab.cases import Case, CaseSet
from pcalab.checks import PASSED, RESULT_CHECK_IDS, Check, CheckOutcome
from pcalab.diagnosis.messages import create_diagnosis, get_cause_id
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.execution.remote_checks import CHECKS, create_runner
from pcalab.execution.remote_estimator import RemoteError, RemoteFactory
from pcalab.execution.session import EMPTY_HISTORY, Call, Session
from pcalab.localization.call_trace import iter_traces
from pcalab.localization.class_source import resolve_last_frame
from pcalab.localization.error_diagnosis import diagnose_remote_error
from pcalab.localization.faults import Fault, FaultKind
from pcalab.localization.localizer import Localization, select_safe_cases
from pcalab.localization.step_faults import FaultySegment

PREREQUISITE_CHECK_IDS = ("mean", "agrees-with-sklearn", "transform-new")


def find_check_faults(
    outcomes: dict[str, CheckOutcome], unpatched: Session, state: Localization, cases: CaseSet
) -> list[Fault]:
    """`outcomes` are those of the class as it is written, and `state` holds its other faults."""
    charged_ids = {i for fault in state.faults if fault.steps for i in fault.check_ids}
    charged_lines = {line for fault in state.faults for line in fault.diagnosis.lines}
    faults = []
    for check_id, outcome in outcomes.items():
        is_explained = check_id in charged_ids or (state.faults and check_id in RESULT_CHECK_IDS)
        if outcome is PASSED or check_id == "names" or is_explained:
            continue
        check = CHECKS[check_id]
        failure = _find_own_failure(
            check, outcome, unpatched, state, select_safe_cases(cases, state)
        )
        if failure is None:
            continue
        fault = _create_fault(check, *failure, state)
        lines = fault.diagnosis.lines
        if check_id == "input-untouched" or not (lines and charged_lines.issuperset(lines)):
            faults.append(fault)
            charged_lines.update(lines)
    return faults


def _find_own_failure(
    check: Check, outcome: CheckOutcome, unpatched: Session, state: Localization, cases: CaseSet
) -> tuple[CheckOutcome, Session] | None:
    """Return a failure of `check` that no fault in `state` can have caused, and its session."""
    is_mutation_check = check.id == "input-untouched"
    if not state.faults or (is_mutation_check and outcome.status == "failed"):
        return (outcome, unpatched) if outcome.case else None
    for session in (state.session, unpatched):
        runner = create_runner(session, cases)
        if runner.is_passing(PREREQUISITE_CHECK_IDS, cases.integer):
            outcome = runner.run([check.id])[check.id]
            is_own = outcome.status == "failed" or not is_mutation_check
            return (outcome, session) if outcome.case and is_own else None
    return None


def _create_fault(
    check: Check, outcome: CheckOutcome, session: Session, state: Localization
) -> Fault:
    source, case, observation = state.session.patches.analysis.source, outcome.case, outcome.message
    assert case
    lines: tuple[SourceLine, ...] = ()
    cause_id = get_cause_id(check, RemoteFactory(session), case)
    if outcome.status == "not-attempted":
        cause_id = "blank"
    elif isinstance(outcome.error, RemoteError) and (error := outcome.error.response.error):
        subject = f"On {case}, `{outcome.error.history.call.method or 'fit'}`"
        raised = diagnose_remote_error(source, error, subject)
        observation, lines = raised.observation, raised.lines
    elif cause_id == "mutates-input":
        lines = _find_mutating_line(session, case, state)
    elif cause_id in ("integer-input", "stale-state"):
        lines = _find_incorrect_lines(case, state)
    elif cause_id == "shared-state":
        fit = state.session.patches.analysis.statements["fit"]
        prefix = f"{source.program.class_name}."
        lines = tuple(line for s in fit for line in s.lines if line.code.startswith(prefix))
    if cause_id == "mismatch":
        observation = f"'{check.title}' does not hold. {observation}"
    diagnosis = create_diagnosis(cause_id, observation, lines)
    return Fault(
        FaultKind.CHECK, diagnosis, check_ids=(check.id,), is_recognized=cause_id != "mismatch"
    )


def _find_mutating_line(
    session: Session, case: Case, state: Localization
) -> tuple[SourceLine, ...]:
    """With a read-only argument, NumPy raises at the line that writes to it."""
    history = EMPTY_HISTORY.extend(Call(case.k, "fit", is_read_only=True), case.X_train)
    history = history.extend(Call(case.k, "transform", is_read_only=True), case.X_train)
    error = session.execute(history).error
    if error is None or "read-only" not in error.message:
        return ()
    line = resolve_last_frame(state.session.patches.analysis.source.program, error.frames)
    return (line,) if line else ()


def _find_incorrect_lines(case: Case, state: Localization) -> tuple[SourceLine, ...]:
    """Trace a second fit if `case` is a refit case, and otherwise a fit to integers."""
    prefix, dtype = EMPTY_HISTORY, float if case.earlier else int
    if case.earlier:
        prefix = prefix.extend(Call(case.k, "fit"), case.earlier.X_train)
        prefix = prefix.extend(Call(case.k, "transform"), case.earlier.X_train)
    for trace in iter_traces(state.session, case, ["transform"], prefix, dtype):
        if segment := trace.find_faulty_segment():
            return FaultySegment(segment, trace).lines
    return ()
