"""Groups a class's faults: by misconception, or by step and line if no cause is recognized."""

import re
from collections import Counter, defaultdict
from copy import replace
from dataclasses import dataclass

from pcalab.batch.student_results import StudentResult
from pcalab.diagnosis.messages import FATAL_ERROR_MESSAGES, Diagnosis
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.localization.faults import Fault, FaultKind
from pcalab.reporting.anonymization import anonymize_diagnosis

SYMPTOM_IDS = ("mismatch", "exception")
# What happened to a submission, which is nothing to teach.
UNGROUPED_IDS = {"blank", "missing-step", "syntax-error", *FATAL_ERROR_MESSAGES}
MAX_UNRECOGNIZED_GROUPS = 20

type Occurrence = tuple[StudentResult, Fault]


@dataclass(frozen=True)
class CommonError:
    anchor: str  # of its slide
    diagnosis: Diagnosis  # a typical one, anonymized
    context_lines: list[SourceLine]
    students: list[StudentResult]
    is_recognized: bool


def has_unrecognized_cause(fault: Fault) -> bool:
    is_reported = fault.kind not in (FaultKind.TYPO, FaultKind.UNCHECKED, FaultKind.DISQUALIFYING)
    return is_reported and fault.diagnosis.id in SYMPTOM_IDS


def get_code_key(diagnosis: Diagnosis) -> tuple[str, ...]:
    """Return the line that raised, or else all faulty lines, without spaces and comments."""
    lines = [diagnosis.error_line] if diagnosis.error_line else diagnosis.lines
    return tuple(re.sub(r"\s+|#.*", "", line.text) for line in lines)


def find_common_errors(results: list[StudentResult]) -> list[CommonError]:
    """Return the misconceptions and then the unrecognized faults, each with the commonest first."""
    by_cause: dict[str, list[Occurrence]] = defaultdict(list)
    by_line: dict[object, list[Occurrence]] = defaultdict(list)
    for item in results:
        for fault in item.result.faults:
            diagnosis = fault.diagnosis
            if fault.kind in (FaultKind.UNCHECKED, FaultKind.DISQUALIFYING) or fault.is_hidden:
                continue
            if has_unrecognized_cause(fault) and diagnosis.lines:
                step_ids = tuple(step.id for step in fault.steps[-1:])
                by_line[step_ids, get_code_key(diagnosis)].append((item, fault))
            elif diagnosis.id not in (*SYMPTOM_IDS, *UNGROUPED_IDS):
                by_cause[diagnosis.id].append((item, fault))
    errors = [_create_error(cause_id, group, True) for cause_id, group in by_cause.items()]
    errors.sort(key=lambda error: (-len(error.students), error.anchor))
    groups = sorted(by_line.values(), key=len, reverse=True)[:MAX_UNRECOGNIZED_GROUPS]
    return errors + [_create_error(f"other-{n}", g, False) for n, g in enumerate(groups, 1)]


def _create_error(anchor: str, occurrences: list[Occurrence], is_recognized: bool) -> CommonError:
    code_counts = Counter(get_code_key(fault.diagnosis) for _, fault in occurrences)

    def rank_occurrence(occurrence: Occurrence) -> tuple[int, ...]:
        diagnosis = occurrence[1].diagnosis
        has_correct_context = len(occurrence[0].result.diagnoses) == 1
        count = code_counts[get_code_key(diagnosis)]
        return bool(diagnosis.lines), has_correct_context, count, -len(diagnosis.lines)

    item, fault = max(occurrences, key=rank_occurrence)
    diagnosis, context_lines = anonymize_diagnosis(fault.diagnosis, item.result.code)
    if not is_recognized and fault.steps:
        explanation = f"This should {', then '.join(step.task for step in fault.steps)}."
        diagnosis = replace(diagnosis, explanation=explanation)
    students = list(dict.fromkeys(item for item, _ in occurrences))
    return CommonError(anchor, diagnosis, context_lines, students, is_recognized)
