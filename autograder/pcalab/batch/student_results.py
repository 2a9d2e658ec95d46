"""One student's result in a class, and grades.csv, which has a row for each."""

import csv
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from anyascii import anyascii

from pcalab.execution.remote_checks import CHECKS
from pcalab.grading.result import GradingResult
from pcalab.lms.csv_table import CsvTable, escape_formula, remove_formula_escape
from pcalab.lms.gradebook_update import StudentMessage
from pcalab.lms.students import Student, format_label
from pcalab.submission.files import SubmissionFiles
from pcalab.text import format_points

GRADES_FILE_NAME = "grades.csv"
WINDOWS_DEVICE_PATTERN = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)

type GradeRows = list[dict[str, str]]  # of a grades.csv


@dataclass(eq=False)
class StudentResult:
    student: Student
    result: GradingResult
    name: str  # the gradebook's, if there is one
    is_late: bool = False
    submission_hash: str = ""
    rubric_stamps: set[str] = field(default_factory=set)
    is_draft: bool = False
    scaled_result: GradingResult | None = None  # on the gradebook's scale, if it has this mark
    override_warning: str = ""

    @property
    def page_path(self) -> str:
        return get_page_path(self.student)

    @property
    def label(self) -> str:
        return format_label(self.name, self.student.id)

    @property
    def score_text(self) -> str:
        return format_points(self.result.score) if self.result.status == "graded" else ""

    @property
    def cause_ids(self) -> list[str]:
        return list(dict.fromkeys(diagnosis.id for diagnosis in self.result.diagnoses))


def hash_submission(student: Student, files: SubmissionFiles) -> str:
    """Names are left out, because an LMS changes them. A file without code counts by its size."""
    digests = sorted(sha256(data).digest() for data in files.contents.values())
    sizes = sorted(entry.size for entry in student.entries)
    return sha256(repr((digests, sizes)).encode()).hexdigest()[:16]


def get_page_path(student: Student) -> str:
    """Return a path that depends on `student` alone, and is unique even if case is ignored."""
    label = unicodedata.normalize("NFKD", format_label(student.name, student.id))
    stem = re.sub(r"\W+", "-", label.encode("ascii", "ignore").decode()).strip("-")[-80:]
    if WINDOWS_DEVICE_PATTERN.fullmatch(stem):
        stem += "-"
    if re.fullmatch(r"[a-z0-9_]{1,60}", student.id) and not student.directory:
        return f"feedback/{stem}.html"  # it ends in the whole id
    digest = sha256(repr((student.id, student.directory)).encode()).hexdigest()[:8]
    return f"feedback/{stem or 'student'}.{digest}.html"


def to_search_key(name: str) -> str:
    """Return `name` in lower-case ASCII, so that Álvarez is sorted with Alvarez."""
    return anyascii(name).casefold()


def format_grades_csv(results: list[StudentResult]) -> str:
    header = ["id", "name", "status", "score", "max_score", "late", "causes", *CHECKS]
    header += ["adjustment", "override_reason"]
    rows = []
    for item in results:
        student, result = item.student, item.result
        row = [escape_formula(student.id), escape_formula(item.name), result.status]
        row += [item.score_text, format_points(result.max_score)]
        row += ["yes" if item.is_late else "", " ".join(item.cause_ids)]
        row += [format_points(check.score) if item.score_text else "" for check in result.checks]
        if override := result.override:
            row += [format_points(override.adjustment), escape_formula(override.reason)]
        else:
            row += ["", ""]
        rows.append(row)
    return CsvTable(header, rows, has_bom=True).to_text()  # without the BOM, Excel garbles accents


def read_grades_csv(output_directory: Path) -> GradeRows:
    path = output_directory / GRADES_FILE_NAME
    if not path.exists():
        return []
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [row | {"id": remove_formula_escape(row["id"])} for row in csv.DictReader(file)]


def list_score_changes(
    earlier_rows: GradeRows, results: list[StudentResult]
) -> list[StudentMessage]:
    earlier_scores = defaultdict(list)  # two submissions may share an id
    for row in earlier_rows:
        earlier_scores[row["id"]].append(_format_mark(row["score"], row["max_score"]))
    changes = []
    for item in results:
        score = _format_mark(item.score_text, format_points(item.result.max_score))
        earlier = earlier_scores[item.student.id]
        if earlier and score not in earlier:
            changes.append(StudentMessage(item.label, f"from {earlier[0]} to {score}"))
    return changes


def _format_mark(score: str, max_score: str) -> str:
    return f"{score} of {max_score}" if score else "no mark"
