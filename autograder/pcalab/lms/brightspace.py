"""Brightspace. A download has a directory for each upload: <n>-<n> - <name> - <date>."""

import re
from collections import Counter

from pcalab.grading.result import GradingResult
from pcalab.lms.csv_table import CsvTable, Row
from pcalab.lms.dates import parse_timestamp
from pcalab.lms.gradebook import Gradebook, UploadRow
from pcalab.lms.interface import FEEDBACK_PAGE_NAME, Lms, match_entry_names
from pcalab.lms.matching import Matches, build_index, normalize_id, split_name
from pcalab.lms.students import Claim, Claims, Student
from pcalab.submission.files import FileEntry

DATE_CHARACTER = r"(?:(?! - )[^/])"
PATH_PATTERN = re.compile(
    rf"(\d+)-(\d+) - ([^/]+?) ?- ({DATE_CHARACTER}{{0,30}}20\d\d{DATE_CHARACTER}{{3,40}})"
    r"(?:/| - )(.+)"
)
NUMBER_PREFIX_PATTERN = re.compile(r"^(\d+)\s")  # a student number before the name
MAXIMUM_PATTERN = re.compile(r"Points Grade\s*<[^<]*?MaxPoints:([\d.,]+)", re.IGNORECASE)
END_TITLE = "End-of-Line Indicator"


def assign_files(entries: list[FileEntry]) -> Claims:
    matches = match_entry_names(PATH_PATTERN, entries)
    # The numbers are undocumented. One that the whole class shares is the assignment's.
    first_numbers = {match[1] for match in matches.values()}
    second_numbers = {match[2] for match in matches.values()}
    claims: Claims = {entry: [] for entry in entries if matches and entry.name == "index.html"}
    for entry, match in matches.items():
        first, second, name, date, file = match.groups()
        student_id = f"{first}-{second}"
        if len(second_numbers) == 1:
            student_id = first
        elif len(first_numbers) == 1:
            student_id = second
        claims[entry] = [Claim(student_id, name, file, parse_timestamp(date))]
    return claims


class BrightspaceGradebook(Gradebook):
    lms_name = "Brightspace"
    upload_menu = "Grades, Enter Grades, Import"
    id_titles = ("OrgDefinedId", "Username")
    mark_title_pattern = re.compile(r"(.*\S) Points Grade(?:\s*<.*>)?", re.IGNORECASE)

    @staticmethod
    def matches_table(table: CsvTable) -> bool:
        return table.find_column(END_TITLE) is not None

    def get_lms_id(self, row: Row) -> str:
        ids = [cell.lstrip("#") for cell in self.get_shared_ids(row)]
        return next(filter(None, ids), "")

    def get_maximum(self, row: Row, column: int) -> str:
        match = MAXIMUM_PATTERN.search(self.table.header[column])
        return match[1] if match else ""

    def match_own_download(self, students: list[Student]) -> Matches:
        """The download has no id of the gradebook's, unless a student number precedes the name."""
        row_names = [_sort_words(self.get_name(row)) for row in self.student_rows]
        name_index = build_index(row_names)
        number_index = build_index(normalize_id(self.get_lms_id(row)) for row in self.student_rows)
        names = {s: _sort_words(NUMBER_PREFIX_PATTERN.sub("", s.name)) for s in students}
        name_counts, matches = Counter(names.values()), {}
        for student, name in names.items():
            number = NUMBER_PREFIX_PATTERN.match(student.name)
            indexes = number_index.get(normalize_id(number[1]), []) if number else []
            if indexes:  # the name has to agree, if the gradebook has one
                indexes = [i for i in indexes if set(name) <= set(row_names[i]) or not row_names[i]]
            elif name_counts[name] == 1:
                indexes = name_index.get(name, [])
            if len(indexes) == 1:
                matches[student] = indexes
        return matches

    def create_upload(self, rows: list[UploadRow], column: int) -> CsvTable:
        table = super().create_upload(rows, column)
        table.header.append(END_TITLE)
        for cells in table.rows:
            cells.append("#")
        return table


def _sort_words(name: str) -> tuple[str, ...]:
    return tuple(sorted(split_name(name)))


def create_feedback_files(student: Student, result: GradingResult, page: str) -> dict[str, bytes]:
    matches = [PATH_PATTERN.fullmatch(entry.original_path) for entry in student.entries]
    latest = max(filter(None, matches), key=lambda match: parse_timestamp(match[4]), default=None)
    if latest is None:
        return {}
    return {f"{latest.string[: latest.end(4)]}/{FEEDBACK_PAGE_NAME}": page.encode()}


LMS = Lms(
    BrightspaceGradebook.lms_name,
    assign_files,
    BrightspaceGradebook,
    create_feedback_files,
    feedback_menu="the assignment, Submissions, Add Feedback Files",
)
