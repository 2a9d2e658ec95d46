"""The review list: the results that a person should read, grouped so that each is decided once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from pcalab.batch.common_errors import get_code_key, has_unrecognized_cause
from pcalab.batch.student_results import StudentResult
from pcalab.diagnosis.messages import FATAL_ERROR_MESSAGES, Diagnosis
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.grading.result import UNREAD_NOTE_PREFIX, GradingResult
from pcalab.grading.rubric import Rubric
from pcalab.localization.faults import FaultKind


class ReviewReason(StrEnum):
    """In the order in which the report lists them."""

    GRADER_ERROR = "No mark, because the grader failed"
    OUTDATED_OVERRIDE = "Changed since your override"
    NOT_GRADABLE = "No mark, because no class could be read"
    OTHER_RUBRIC = "From a release with another rubric"
    DRAFT = "A draft, which was never submitted"
    USES_SKLEARN = "A zero for using scikit-learn"
    UNTOUCHED = "Nothing is filled in, so the wrong file may have been handed in"
    FATAL_ERROR = "A timeout or a crash"
    UNCHECKED_STEP = "A step could not be checked"
    HIDDEN_FAULT = "A mistake that only the hidden cases show"
    UNRECOGNIZED_CAUSE = "No recognized cause"
    SEVERAL_ATTEMPTS = "Several differing attempts, of which the best was marked"
    UNREAD_FILE = "A file was not read"


@dataclass
class ReviewGroup:
    reason: ReviewReason
    detail: str = ""  # of the first student
    lines: tuple[SourceLine, ...] = ()
    students: list[StudentResult] = field(default_factory=list)


def build_review_list(results: list[StudentResult], rubric: Rubric) -> list[ReviewGroup]:
    groups: dict[object, ReviewGroup] = {}
    key: tuple[str, ...]
    for item in results:
        for reason, finding in _iter_findings(item, rubric):
            if isinstance(finding, str):
                key, group = (finding,), ReviewGroup(reason, finding)
            else:
                detail = finding.observation.partition("\n")[0]
                lines = (finding.error_line,) if finding.error_line else finding.lines
                key, group = get_code_key(finding) or (detail,), ReviewGroup(reason, detail, lines)
            students = groups.setdefault((reason, key), group).students
            if item not in students[-1:]:
                students.append(item)
    reasons = list(ReviewReason)
    return sorted(groups.values(), key=lambda g: (reasons.index(g.reason), -len(g.students)))


def _iter_findings(
    item: StudentResult, rubric: Rubric
) -> Iterator[tuple[ReviewReason, Diagnosis | str]]:
    if item.override_warning:
        yield ReviewReason.OUTDATED_OVERRIDE, item.override_warning
    elif item.result.override:  # a person has decided
        return
    if not rubric.matches_stamps(item.rubric_stamps):
        yield ReviewReason.OTHER_RUBRIC, f"It was marked with {rubric.name}."
    if item.is_draft:
        yield ReviewReason.DRAFT, ""
    if item.result.status == "grader-error":
        yield ReviewReason.GRADER_ERROR, item.result.traceback.strip().rpartition("\n")[2]
    elif item.result.status == "not-gradable":
        yield ReviewReason.NOT_GRADABLE, item.result.diagnoses[0]
    else:
        yield from _iter_result_findings(item.result)


def _iter_result_findings(result: GradingResult) -> Iterator[tuple[ReviewReason, Diagnosis | str]]:
    if all(check.public.status == "not-attempted" for check in result.checks):
        yield ReviewReason.UNTOUCHED, ""
    for fault in result.faults:
        diagnosis = fault.diagnosis
        if fault.kind is FaultKind.UNCHECKED:
            yield ReviewReason.UNCHECKED_STEP, diagnosis
        elif diagnosis.id == "uses-sklearn":
            yield ReviewReason.USES_SKLEARN, diagnosis
        elif diagnosis.id in FATAL_ERROR_MESSAGES:
            yield ReviewReason.FATAL_ERROR, diagnosis
        elif fault.is_hidden:
            yield ReviewReason.HIDDEN_FAULT, diagnosis
        elif has_unrecognized_cause(fault):
            yield ReviewReason.UNRECOGNIZED_CAUSE, diagnosis
    if result.attempt_count > 1:
        yield ReviewReason.SEVERAL_ATTEMPTS, ""
    unread_notes = [note for note in result.notes if note.startswith(UNREAD_NOTE_PREFIX)]
    if unread_notes and not result.has_full_marks:
        yield ReviewReason.UNREAD_FILE, " ".join(unread_notes)
