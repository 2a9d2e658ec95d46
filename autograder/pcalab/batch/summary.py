"""What `pcalab grade` prints at its end: the outcome, and what to do next."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from pcalab.batch.class_result import ClassResult
from pcalab.batch.student_results import StudentResult
from pcalab.lms.registry import LMS_BY_NAME
from pcalab.lms.students import format_label
from pcalab.reporting.plain_text import format_score

MAX_LISTED_ITEMS = 5


def format_summary(batch: ClassResult, returned: list[StudentResult], directory: Path) -> str:
    """`returned` are the students in feedback.zip."""
    lines = [*_iter_statistics(batch), *_iter_lists(batch, returned), *batch.warnings]
    return "\n".join([*lines, "Next:", *_iter_next_steps(batch, returned, directory)])


def _iter_statistics(batch: ClassResult) -> Iterator[str]:
    status_counts = Counter(item.result.status.replace("-", " ") for item in batch.results)
    counts = ", ".join(f"{count} {status}" for status, count in status_counts.most_common())
    subject = f"{len(batch.results)} submissions ({batch.index.layout_names})"
    yield f"{subject}, marked with {batch.rubric.name}: {counts}."
    if results := [item.result for item in batch.graded_results]:
        median_score = round(median(result.score for result in results), 2)
        full_count = sum(result.has_full_marks for result in results)
        score = format_score(median_score, batch.rubric.max_score)
        yield f"Median {score}; {full_count} with full marks."
    if batch.late_count:
        yield f"{batch.late_count} late. No late penalty is applied."
    if batch.override_count:
        yield f"{batch.override_count} overridden."
    if batch.changes:
        yield f"Marks that change ({len(batch.changes)}):"
        yield from (f"  {change.label}: {change.text}" for change in batch.changes)


def _iter_lists(batch: ClassResult, returned: list[StudentResult]) -> Iterator[str]:
    lists = {
        "To review": [item.label for item in batch.students_to_review],
        "Files that belong to nobody": batch.index.unassigned_files,
    }
    if updater := batch.updater:
        lists["No submission"] = [format_label(*row) for row in updater.list_absent_students()]
        lists["Left out of the gradebook"] = [": ".join(m) for m in sorted(updater.omissions)]
    if returned_set := set(returned):
        lists["Not in feedback.zip"] = [i.label for i in batch.results if i not in returned_set]
    for heading, items in lists.items():
        listed = items[:MAX_LISTED_ITEMS]
        if len(items) > MAX_LISTED_ITEMS:
            listed.append(f"and {len(items) - MAX_LISTED_ITEMS} more")
        if items:
            yield f"{heading} ({len(items)}): {'; '.join(listed)}"


def _iter_next_steps(
    batch: ClassResult, returned: list[StudentResult], directory: Path
) -> Iterator[str]:
    yield f"  Open {directory / 'report.html'}. The marks are in {directory / 'grades.csv'}."
    if updater := batch.updater:
        marks = f"{len(updater.upload_rows)} new mark(s) for the column '{updater.column_title}'"
        destination = f"{updater.gradebook.lms_name} ({updater.gradebook.upload_menu})"
        if updater.upload_rows:
            yield f"  Upload {directory / 'gradebook.csv'} to {destination}: {marks}."
        else:
            yield f"  Nothing to upload: {marks}."
    for lms_name in sorted({item.student.lms_name for item in returned}):
        lms = LMS_BY_NAME[lms_name]
        yield f"  Upload {directory / 'feedback.zip'} to {lms.name} ({lms.feedback_menu})."
        if lms.feedback_advice:
            yield f"  {lms.feedback_advice}"
