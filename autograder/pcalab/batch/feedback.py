"""Renders each student's feedback, and decides whose goes into feedback.zip."""

from hashlib import sha256

from pcalab.batch.output_directory import OutputDirectory
from pcalab.batch.pages import render_feedback_page
from pcalab.batch.run_state import RunState
from pcalab.batch.student_results import StudentResult
from pcalab.grading.rubric import Rubric
from pcalab.lms.gradebook_update import GradebookUpdater
from pcalab.lms.registry import LMS_BY_NAME
from pcalab.reporting.plain_text import format_report
from pcalab.reporting.scaling import scale_result


class FeedbackWriter:
    def __init__(
        self,
        rubric: Rubric,
        updater: GradebookUpdater | None,
        state: RunState,
        output: OutputDirectory,
    ) -> None:
        self._rubric, self._updater, self._state, self._output = rubric, updater, state, output
        self.digests: dict[str, str] = {}  # of each submission and its feedback, by page path
        self.archive_members: dict[str, bytes] = {}
        self.returned_paths: set[str] = set()  # the pages of the students who are in the archive

    def write_feedback(self, item: StudentResult) -> None:
        student, result, path = item.student, item.result, item.page_path
        digest = sha256(f"{item.submission_hash}{format_report(result)}".encode()).hexdigest()[:16]
        self.digests[path] = digest
        is_returned = result.status != "grader-error"
        if self._updater:
            item.name = self._updater.get_display_name(student)
            item.is_late |= self._updater.is_late(student)
            item.is_draft = self._updater.is_draft(student)
            entry = self._updater.enter_result(student, result, self._state)
            if entry.maximum:
                item.scaled_result = result = scale_result(result, entry.maximum)
            is_returned &= entry.allows_feedback and (entry.is_new or self._is_unsent(path))
        page = render_feedback_page(item, self._rubric, has_gradebook=bool(self._updater))
        self._output.write_file(path, page)
        create_files = LMS_BY_NAME[student.lms_name].create_feedback_files
        if is_returned and create_files and (files := create_files(student, result, page)):
            self.archive_members |= files
            self.returned_paths.add(path)

    def _is_unsent(self, path: str) -> bool:
        """Return whether the feedback changed, or is in an archive that may not be uploaded yet."""
        state, digest = self._state, self.digests[path]
        if state.feedback_digests.get(path, digest) != digest:
            return True
        is_same_export = self._updater is not None and self._updater.export_hash in state.exports
        return is_same_export and path in state.returned_pages
