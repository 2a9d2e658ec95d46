"""The `grade` command: from a download to a results directory."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from pcalab.archives import create_zip
from pcalab.batch import run_state
from pcalab.batch.class_result import ClassResult, count_other_stamps
from pcalab.batch.common_errors import find_common_errors
from pcalab.batch.feedback import FeedbackWriter
from pcalab.batch.output_directory import OutputDirectory, open_output_directory
from pcalab.batch.overrides import apply_override, parse_overrides, select_overrides
from pcalab.batch.pages import render_report, render_slides
from pcalab.batch.process_pool import grade_students
from pcalab.batch.student_results import (
    GRADES_FILE_NAME,
    StudentResult,
    format_grades_csv,
    get_page_path,
    list_score_changes,
    read_grades_csv,
    to_search_key,
)
from pcalab.batch.summary import format_summary
from pcalab.errors import UsageError
from pcalab.execution.sandbox_policy import detect_sandbox_policy
from pcalab.grading.config import GradingConfig
from pcalab.grading.rubric import DEFAULT_RUBRIC_NAME, FORGOTTEN_RUBRIC_ADVICE, Rubric
from pcalab.grading.self_test import verify_reference_solution, verify_sandbox
from pcalab.lms.gradebook_update import GradebookUpdater
from pcalab.lms.submission_index import SubmissionIndex, open_submission_index
from pcalab.text import sanitize_text
from pcalab.worker.config import SandboxPolicy

NO_SANDBOX_MESSAGE = """this machine cannot sandbox students' code, so none was run: {}
Either
  - grade in a container or in WSL 2: docs/confinement.md has the recipes; or
  - add --unconfined, and let every submission read and change whatever you can."""
UPLOAD_FILE_NAME, ARCHIVE_FILE_NAME = "gradebook.csv", "feedback.zip"
REPORT_FILE_NAMES = (GRADES_FILE_NAME, "report.html", "lecture.html", run_state.STATE_FILE_NAME)
MAX_OTHER_STAMP_FRACTION = 0.1  # a few students may reuse the handout of another course


@dataclass(frozen=True)
class BatchOptions:
    sources: list[Path]
    out: Path
    rubric: Path | None
    overrides: Path | None
    gradebook: Path | None
    column: str | None
    replace_marks: bool
    unconfined: bool


def grade_class(options: BatchOptions) -> int:
    """Print a summary, and return the exit status."""
    inputs = [*options.sources, *filter(None, [options.gradebook, options.overrides])]
    updater = None
    if options.gradebook:
        updater = GradebookUpdater(options.gradebook, options.column, options.replace_marks)
    with (
        open_submission_index(options.sources, options.out) as index,
        open_output_directory(options.out, inputs) as output,
    ):
        run = BatchRun(options, index, updater, output)
        batch = run.grade_students()
        summary = run.write_results(batch)
    print(sanitize_text(summary))
    return 2 if any(item.result.status == "grader-error" for item in batch.results) else 0


class BatchRun:
    def __init__(
        self,
        options: BatchOptions,
        index: SubmissionIndex,
        updater: GradebookUpdater | None,
        output: OutputDirectory,
    ) -> None:
        """Raises UsageError for every problem that can be found before any grading."""
        self._options, self._index, self._updater, self._output = options, index, updater, output
        output.verify_replaceable([*REPORT_FILE_NAMES, *map(get_page_path, index.students)])
        if updater:
            output.verify_replaceable([UPLOAD_FILE_NAME])
            updater.match_students(index.students)
        self._earlier_rows = read_grades_csv(output.path)
        self._state = state = run_state.read_run_state(output.path, self._earlier_rows)
        run_state.record_students(state, options.sources, index.students, output.path)
        self._rubric = run_state.select_rubric(options.rubric, state, output.path)
        self._overrides = {}
        if source := select_overrides(options.overrides, state):
            self._overrides = parse_overrides(*source, index.students, self._rubric.max_score)
        self._feedback = FeedbackWriter(self._rubric, updater, state, output)

    def grade_students(self) -> ClassResult:
        students, config, results = self._index.students, self._rubric.config, []
        policy = _select_sandbox_policy(config, self._options.unconfined)
        tqdm.monitor_interval = 0  # no thread, because the pool forks
        with closing(grade_students(students, config, policy)) as completed:
            for item in tqdm(completed, "Grading", len(students), leave=False, disable=None):
                if item.student in self._overrides:
                    apply_override(item, self._overrides[item.student], self._state)
                self._feedback.write_feedback(item)
                results.append(item)
        _verify_rubric_was_given(results, self._rubric)
        results.sort(key=lambda item: (to_search_key(item.name), item.student.id, item.page_path))
        changes = list_score_changes(self._earlier_rows, results)
        if self._updater:
            changes = sorted(self._updater.changes)
        is_sandboxed = policy is not None
        return ClassResult(results, self._index, self._rubric, self._updater, changes, is_sandboxed)

    def write_results(self, batch: ClassResult) -> str:
        """Return the summary."""
        output, state, errors = self._output, self._state, find_common_errors(batch.results)
        returned, note = self._write_uploads(batch)
        output.write_file(GRADES_FILE_NAME, format_grades_csv(batch.results))
        output.write_file("report.html", render_report(batch, errors))
        output.write_file("lecture.html", render_slides(batch, errors))
        overridden_ids = {student.id for student in self._overrides}
        for student_id in state.override_bases.keys() - overridden_ids:
            del state.override_bases[student_id]
        state.feedback_digests = self._feedback.digests
        output.write_file(run_state.STATE_FILE_NAME, state.to_json())
        output.commit_files()
        return format_summary(batch, returned, output.path) + note

    def _write_uploads(self, batch: ClassResult) -> tuple[list[StudentResult], str]:
        """Return the students in a new feedback.zip, and a note on the last run's uploads."""
        output, state, feedback, note = self._output, self._state, self._feedback, ""
        if self._updater:
            output.write_file(UPLOAD_FILE_NAME, self._updater.format_upload())
            state.exports = sorted({*state.exports, self._updater.export_hash})
        elif UPLOAD_FILE_NAME in output.manifest:
            if feedback.digests == state.feedback_digests:
                output.copy_previous_file(UPLOAD_FILE_NAME)
                output.copy_previous_file(ARCHIVE_FILE_NAME)
                return [], "\n  No result changed, so gradebook.csv and feedback.zip are kept."
            note = (
                "\n  Results changed, so the last run's gradebook.csv was out of date and is "
                "removed. For a new one, run again with --gradebook."
            )
        if feedback.archive_members:
            output.write_file(ARCHIVE_FILE_NAME, create_zip(feedback.archive_members))
        state.returned_pages = sorted(feedback.returned_paths)
        return [item for item in batch.results if item.page_path in feedback.returned_paths], note


def _select_sandbox_policy(config: GradingConfig, allows_unsandboxed: bool) -> SandboxPolicy | None:
    """Nobody is graded until the sandbox has held, and the reference has earned full marks."""
    policy = detect_sandbox_policy()
    problem = "that needs macOS, or Linux with Landlock and libseccomp."
    if policy is None or (problem := verify_sandbox(config, policy)):
        if not allows_unsandboxed:
            raise UsageError(NO_SANDBOX_MESSAGE.format(problem))
        policy = None
    if problem := verify_reference_solution(config, policy):
        raise UsageError(f"grader error, so nobody was marked: {problem}")
    return policy


def _verify_rubric_was_given(results: list[StudentResult], rubric: Rubric) -> None:
    is_stamped = count_other_stamps(results, rubric) > MAX_OTHER_STAMP_FRACTION * len(results)
    if is_stamped and rubric.name == DEFAULT_RUBRIC_NAME:
        raise UsageError(f"these submissions come from {FORGOTTEN_RUBRIC_ADVICE}")
