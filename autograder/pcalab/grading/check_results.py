"""Builds the rows of the table from the outcomes and the faults of one set of cases."""

from collections.abc import Mapping, Sequence

from pcalab.checks import PASSED, CheckOutcome, Status
from pcalab.diagnosis.exceptions import ExecutionError
from pcalab.diagnosis.messages import FATAL_ERROR_MESSAGES
from pcalab.diagnosis.source_lines import SourceLine, format_line_numbers
from pcalab.execution.remote_checks import CHECKS
from pcalab.execution.remote_estimator import RemoteError
from pcalab.grading.config import GradingConfig
from pcalab.grading.result import Verdict
from pcalab.localization.class_source import resolve_last_frame
from pcalab.localization.faults import Fault, FaultKind
from pcalab.scoring import (
    ROBUSTNESS_CHECK_IDS,
    Points,
    assign_charges,
    compute_lost_points,
    find_unattempted_checks,
)
from pcalab.submission.program import CandidateProgram

PASSED_VERDICT = Verdict("passed")


def create_public_verdicts(
    outcomes: Mapping[str, CheckOutcome],
    faults: Sequence[Fault],
    program: CandidateProgram,
    config: GradingConfig,
) -> dict[str, Verdict]:
    statuses: dict[str, Status] = {i: outcome.status for i, outcome in outcomes.items()}
    if program.definition_errors:  # the outcomes are those of the repaired class
        statuses = dict.fromkeys(statuses, "blocked")
    statuses = _apply_faults(statuses, faults, config.follow_through)
    charges = assign_charges(statuses, faults, config.points)
    verdicts = dict.fromkeys(statuses, PASSED_VERDICT)
    for check_id, status in statuses.items():
        if status == "passed":
            continue
        outcome, fault, points = outcomes[check_id], charges.get(check_id), config.points[check_id]
        lines = _find_blocking_lines(check_id, outcome, faults, program)
        if program.definition_errors and status != "failed":
            lines = list(program.definition_errors[0].lines)
        lost_points = compute_lost_points(points, fault, config.follow_through)
        reason = _format_reason(check_id, status, fault, lines)
        if points and not lost_points:
            reason += ". The points are kept by follow-through"
        message = _format_message(outcome, status, reason)
        if status == "failed" and not points:
            status = "advice"
        diagnosis = fault.diagnosis if fault else None
        verdicts[check_id] = Verdict(status, message, reason, lost_points, diagnosis)
    return verdicts


def create_hidden_verdicts(
    outcomes: Mapping[str, CheckOutcome],
    faults: Sequence[Fault],
    points: Points,
    follow_through: bool,
) -> dict[str, Verdict]:
    """`points` are those that each check can still lose. No message quotes a hidden value."""
    statuses = _apply_faults({i: o.status for i, o in outcomes.items()}, faults, follow_through)
    charges = assign_charges(statuses, faults, points)
    verdicts = dict.fromkeys(statuses, PASSED_VERDICT)
    for check_id, status in statuses.items():
        if status == "passed":
            continue
        case, fault = outcomes[check_id].case, charges.get(check_id)
        lost_points = compute_lost_points(points[check_id], fault, follow_through)
        message = f"Does not hold on the hidden cases ({case.name if case else 'all'})."
        reason = _format_hidden_reason(fault, lost_points)
        diagnosis = fault.diagnosis if fault else None
        verdicts[check_id] = Verdict(status, message, reason, lost_points, diagnosis)
    return verdicts


def _apply_faults(
    statuses: dict[str, Status], faults: Sequence[Fault], follow_through: bool
) -> dict[str, Status]:
    """Return `statuses` without the passes that come from a placeholder or from a repaired typo."""
    changes: dict[str, Status] = {}
    if follow_through:
        changes = dict.fromkeys(find_unattempted_checks(faults), "not-attempted")
    if any(fault.kind is FaultKind.TYPO for fault in faults):
        changes["names"] = "failed"
    return {check_id: changes.get(check_id, status) for check_id, status in statuses.items()}


def _find_blocking_lines(
    check_id: str, outcome: CheckOutcome, faults: Sequence[Fault], program: CandidateProgram
) -> list[SourceLine]:
    """Return the line that raised, or else the lines of every fault that the check depends on."""
    related = [fault for fault in faults if fault.kind is not FaultKind.CHECK]
    if CHECKS[check_id].group == "fit":
        related = [f for f in related if all(step.method == "fit" for step in f.steps)]
    blanks = [fault for fault in related if fault.diagnosis.id == "blank"]
    error = _get_worker_error(outcome)
    line = resolve_last_frame(program, error.frames) if error and not error.is_fatal else None
    if line and not blanks:
        return [line]
    return sorted({line for fault in blanks[:1] or related for line in fault.diagnosis.lines})


def _get_worker_error(outcome: CheckOutcome) -> ExecutionError | None:
    return outcome.error.response.error if isinstance(outcome.error, RemoteError) else None


def _format_reason(
    check_id: str, status: Status, charged: Fault | None, lines: list[SourceLine]
) -> str:
    state = "Failed"
    if status != "failed":
        state = f"Not checked, blocked by {format_line_numbers(lines)}" if lines else "Not checked"
    if charged is None:
        return (
            f"Failed, following {format_line_numbers(lines)}"
            if state == "Failed" and lines
            else state
        )
    location = format_line_numbers(charged.diagnosis.lines) if charged.diagnosis.lines else ""
    if charged.kind is FaultKind.UNCHECKED:
        return (
            f"{state}. Its step depends on {location or 'a mistake'}, so it could not be verified"
        )
    if check_id in ROBUSTNESS_CHECK_IDS and check_id not in charged.check_ids:
        return f"{state}. This counts once every step is attempted, and some are right"
    if location and not state.endswith(location):
        return f"{state}. {charged.diagnosis.title}, {location}"
    return f"{state}. {charged.diagnosis.title}"


def _format_hidden_reason(charged: Fault | None, lost_points: float) -> str:
    if not lost_points:
        return "Failed on a hidden case. The points are kept by follow-through"
    lines = charged.diagnosis.lines if charged else ()
    location = f", at {format_line_numbers(lines)}" if lines else ""
    return f"Failed on a hidden case{location}. That costs half of the points"


def _format_message(outcome: CheckOutcome, status: Status, reason: str) -> str:
    error = _get_worker_error(outcome)
    if error and status == outcome.status:
        ending = FATAL_ERROR_MESSAGES.get(error.kind, f"raised {error.type_name}")
        return f"On {outcome.case}, the class {ending}."
    return outcome.message if outcome is not PASSED and status == outcome.status else f"{reason}."
