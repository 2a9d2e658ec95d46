"""What a module provides to support an LMS. registry.py lists the modules."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from pcalab.grading.result import GradingResult
from pcalab.lms.gradebook import Gradebook
from pcalab.lms.students import Claims, Student
from pcalab.submission.files import FileEntry

FEEDBACK_PAGE_NAME = "feedback.html"


@dataclass(frozen=True)
class Lms:
    name: str
    assign_files: Callable[[list[FileEntry]], Claims]
    gradebook_type: type[Gradebook] | None = None
    # Returns a student's members of feedback.zip, given the result and its HTML page.
    create_feedback_files: Callable[[Student, GradingResult, str], dict[str, bytes]] | None = None
    feedback_menu: str = ""  # where feedback.zip is uploaded
    feedback_advice: str = ""
    has_shared_ids: bool = False  # the download's ids are the institution's, not the LMS's own
    has_full_names: bool = False  # the download's names are shown, not the gradebook's


def match_entry_names(
    pattern: re.Pattern[str], entries: list[FileEntry]
) -> dict[FileEntry, re.Match[str]]:
    return {entry: match for entry in entries if (match := pattern.fullmatch(entry.name))}
