"""The one pipeline behind `check`, `grade`, Gradescope and Otter: a submission in, a result out."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from copy import replace
from pathlib import Path

import numpy as np

from pcalab.diagnosis.messages import create_diagnosis
from pcalab.diagnosis.source_lines import format_location
from pcalab.execution.client import (
    LAST_CANDIDATE_FACTOR,
    SLOW_SUBMISSION_FACTOR,
    TimeBudget,
    WorkerClient,
)
from pcalab.grading.candidate import CandidateGrader, create_zero_result
from pcalab.grading.config import GradingConfig
from pcalab.grading.result import UNREAD_NOTE_PREFIX, GradingResult
from pcalab.submission.candidates import (
    MAX_LISTED_FILES,
    ClassDefinition,
    count_distinct_attempts,
    find_definitions,
    iter_candidate_programs,
)
from pcalab.submission.errors import InvalidSubmissionError
from pcalab.submission.files import read_submission_path
from pcalab.submission.program import CandidateProgram
from pcalab.submission.source_files import Submission
from pcalab.text import sanitize_text
from pcalab.worker.config import SandboxPolicy


def grade_path(path: Path, config: GradingConfig, policy: SandboxPolicy | None) -> GradingResult:
    helper_directory = None if path.is_dir() else path.parent
    return grade_submission(
        lambda: Submission(read_submission_path(path), helper_directory), config, policy
    )


def grade_submission(
    read_submission: Callable[[], Submission], config: GradingConfig, policy: SandboxPolicy | None
) -> GradingResult:
    """Never raises: a failure of the grader is returned as a result too."""
    try:
        with ExitStack() as clients, np.errstate(all="ignore"):  # results may hold NaN or infinity
            submission = read_submission()
            try:
                definitions = find_definitions(submission)
                programs = iter_candidate_programs(submission, definitions)
                best = _find_best_candidate(programs, config, policy, clients)
            except RecursionError as error:
                reason = "The code is nested too deeply to be read."
                raise InvalidSubmissionError("unreadable", reason) from error
            return replace(
                best.grade_hidden_cases(),
                notes=_create_notes(best.program, definitions, submission),
                attempt_count=count_distinct_attempts(definitions),
                failed_case_names=frozenset(best.failed_case_names),
            )
    except InvalidSubmissionError as error:
        diagnosis = create_diagnosis(
            error.cause_id, sanitize_text(error.reason[:2000]), error.lines
        )
        return create_zero_result("not-gradable", "blocked", diagnosis, config)
    except Exception:
        return create_grader_error_result(traceback.format_exc(), config)


def create_grader_error_result(details: str, config: GradingConfig) -> GradingResult:
    diagnosis = replace(create_diagnosis("unreadable", ""), title="The grader failed")
    result = create_zero_result("grader-error", "grader-error", diagnosis, config)
    return replace(result, faults=(), traceback=details)


def _find_best_candidate(
    programs: Iterator[CandidateProgram],
    config: GradingConfig,
    policy: SandboxPolicy | None,
    clients: ExitStack,
) -> CandidateGrader:
    """Only the public cases decide, so that the choice reveals nothing about the hidden ones."""
    budget = TimeBudget(config.limits.seconds)
    graders: list[CandidateGrader] = []
    for program in programs:
        if graders:
            graders[-1].client.close()  # it restarts if its candidate is the best
        client = WorkerClient(program.preloaded_modules, config.limits, policy, budget)
        clients.callback(client.close)
        grader = CandidateGrader(program, client, config)
        is_slow = bool(graders) and budget.exceeds(SLOW_SUBMISSION_FACTOR)
        if is_slow and not grader.is_correct_on_typical_cases():
            client.close()
        else:
            graders.append(grader)
        if graders[-1].public_result.has_full_marks or budget.exceeds(LAST_CANDIDATE_FACTOR):
            break
    best = max(graders, key=lambda g: (g.public_result.score, g.public_result.status == "graded"))
    if best is not graders[-1]:
        graders[-1].client.close()
    return best


def _create_notes(
    program: CandidateProgram, definitions: list[ClassDefinition], submission: Submission
) -> list[str]:
    notes = []
    if len({definition.statement.text for definition in definitions}) > 1:
        location = format_location([program.class_line])
        notes.append(f"The class is defined more than once. The one at {location} was marked.")
    unused_files = {d.file for d in definitions} - {program.file, *program.helper_files}
    if unused_files:
        notes.append(f"Not marked: {', '.join(sorted(unused_files)[:MAX_LISTED_FILES])}.")
    reasons = list(submission.unread_files.values())[:MAX_LISTED_FILES]
    return notes + [UNREAD_NOTE_PREFIX + reason for reason in reasons]
