"""Everything that the report and the summary say about one run."""

from dataclasses import dataclass
from functools import cached_property

from pcalab.batch.review import ReviewGroup, build_review_list
from pcalab.batch.student_results import StudentResult
from pcalab.grading.rubric import Rubric
from pcalab.lms.gradebook_update import GradebookUpdater, StudentMessage
from pcalab.lms.submission_index import SubmissionIndex

UNSANDBOXED_WARNING = "Students' code ran without a sandbox, because of --unconfined."


@dataclass(frozen=True)
class ClassResult:
    results: list[StudentResult]
    index: SubmissionIndex
    rubric: Rubric
    updater: GradebookUpdater | None
    changes: list[StudentMessage]  # of marks, since the last run
    is_sandboxed: bool

    @cached_property
    def graded_results(self) -> list[StudentResult]:
        return [item for item in self.results if item.result.status == "graded"]

    @cached_property
    def review_groups(self) -> list[ReviewGroup]:
        return build_review_list(self.results, self.rubric)

    @cached_property
    def students_to_review(self) -> list[StudentResult]:
        return list(dict.fromkeys(item for g in self.review_groups for item in g.students))

    @property
    def late_count(self) -> int:
        return sum(item.is_late for item in self.results)

    @property
    def override_count(self) -> int:
        return sum(item.result.override is not None for item in self.results)

    @property
    def warnings(self) -> list[str]:
        warnings = [] if self.is_sandboxed else [UNSANDBOXED_WARNING]
        if count := count_other_stamps(self.results, self.rubric):
            warnings.append(
                f"{count} submission(s) come from a release whose rubric differs from "
                f"{self.rubric.name}, which they were marked with."
            )
        return warnings


def count_other_stamps(results: list[StudentResult], rubric: Rubric) -> int:
    return sum(not rubric.matches_stamps(item.rubric_stamps) for item in results)
