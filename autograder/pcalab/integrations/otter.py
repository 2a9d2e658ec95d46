"""The bodies of otter.zip's test cases. They share one grading of the submitted file."""

from functools import cache
from pathlib import Path

from pcalab.diagnosis.formatting import format_diagnosis
from pcalab.execution.sandbox_policy import detect_sandbox_policy
from pcalab.grading.result import CheckResult, GradingResult, Half
from pcalab.grading.rubric import read_rubric
from pcalab.grading.self_test import grade_with_self_test
from pcalab.integrations import RUBRIC_PATH
from pcalab.reporting.plain_text import GRADER_ERROR_MESSAGE
from pcalab.student.local_run import escape_for_otter

SUBMISSION_DIRECTORY = Path(__file__).parents[2]  # Otter copies this package into it


def assert_check_passes(check_id: str) -> None:
    verdict = _get_check(check_id).public
    if verdict.status != "passed":
        parts = [verdict.message, f"{verdict.reason}."]
        if verdict.diagnosis:
            parts.append(format_diagnosis(verdict.diagnosis))
        raise AssertionError(escape_for_otter("\n".join(dict.fromkeys(parts))))


def assert_points_kept(check_id: str, half: Half) -> None:
    check = _get_check(check_id)
    score, max_score = check.halves[half]
    assert score == max_score, escape_for_otter(f"{check.verdict.reason}.")


def _get_check(check_id: str) -> CheckResult:
    result = _grade_submission()
    if result.status == "grader-error":
        raise RuntimeError(escape_for_otter(f"{GRADER_ERROR_MESSAGE}\n{result.traceback}"))
    return next(check for check in result.checks if check.id == check_id)


@cache
def _grade_submission() -> GradingResult:
    config = read_rubric(RUBRIC_PATH).config
    return grade_with_self_test(SUBMISSION_DIRECTORY, config, detect_sandbox_policy())
