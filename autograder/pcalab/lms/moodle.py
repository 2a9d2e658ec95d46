"""Moodle. A download has a directory for each submission: <name>_<id>_assignsubmission_file."""

import re
from functools import cached_property

from pcalab.grading.result import GradingResult
from pcalab.lms.csv_table import CsvTable, Row, parse_number
from pcalab.lms.gradebook import Gradebook
from pcalab.lms.interface import FEEDBACK_PAGE_NAME, Lms, match_entry_names
from pcalab.lms.matching import Matches, build_index, split_name
from pcalab.lms.students import Claim, Claims, Student
from pcalab.submission.files import FileEntry

# Students who are in no team have no id.
PATH_PATTERN = re.compile(r"([^/]+?)(?:_(\d+))?_assignsubmission_[a-z]+_?/?(.+)")
DIRECTORY_PATTERN = re.compile(r"[^/]+?_\d+_assignsubmission_[a-z]+(_(?=/))?")
IDENTIFIER_PATTERN = re.compile(r"\s*[^\d@,;]+?(\d+)\s*")  # "Participant 12", in any language
DATE_PATTERN = re.compile(r"-|(?=.*\d[:.]\d\d).{0,60}\d\d.{0,30}")  # "-" if there is none
DRAFT_PATTERN = re.compile(r"^draft|[(\uff08]", re.IGNORECASE)  # as in "Draft (not submitted)"
# Translations of "No", in the column that says whether a grade can be changed.
NO_TRANSLATIONS = """no nein non não nee nej nei ei nie ne nem nu hayır нет ні не όχι לא لا خیر
いいえ 否 아니오 아니요 ไม่ không tidak नहीं nē jo ez na níl hapana"""  # noqa: RUF001


def assign_files(entries: list[FileEntry]) -> Claims:
    matches = match_entry_names(PATH_PATTERN, entries)
    return {entry: [Claim(m[2] or m[1], m[1], m[3])] for entry, m in matches.items()}


class MoodleGradebook(Gradebook):
    """The grading worksheet. Its titles are translated, so columns are also found by content."""

    lms_name = "Moodle"
    upload_menu = "the assignment, Upload grading worksheet"
    maximum_source = "Maximum Grade column"
    id_titles = ("ID number", "Email address", "Username")

    @staticmethod
    def matches_table(table: CsvTable) -> bool:
        if "identifier" in table.titles:
            return True
        if len(table.header) < 5 or not all(table.titles[:5]) or "id" in table.titles[1:]:
            return False
        is_data_row = IDENTIFIER_PATTERN.fullmatch(table.header[0])
        return not is_data_row and bool(IDENTIFIER_PATTERN.fullmatch(table.rows[0][0]))

    @cached_property
    def _is_english(self) -> bool:
        return "grade" in self.table.titles

    @cached_property
    def _grade_column(self) -> int | None:
        """In a translated worksheet, it precedes the last column that holds a constant number."""
        if self._is_english:
            return self.table.find_column("Grade")
        for column in reversed(range(2, len(self.table.header))):
            cells = {row[column] for row in self.student_rows}
            if len(cells) == 1 and parse_number(cells.pop()):
                return column - 1
        return None

    @cached_property
    def _is_blind(self) -> bool:
        """Blind marking leaves out the names, so the status is in the second column."""
        cells = [cell for row in self.table.rows[:20] for cell in row[1:2]]
        return self.table.find_column("Status") == 1 or len(set(cells)) < len(cells) / 2

    def get_lms_id(self, row: Row) -> str:
        match = IDENTIFIER_PATTERN.fullmatch(row[self.table.find_column("Identifier") or 0])
        return match[1] if match else ""

    def get_name(self, row: Row) -> str:
        return self.table.get_cell(row, "Full name") or row[0 if self._is_blind else 1].strip()

    def get_email(self, row: Row) -> str:
        if self._is_english:
            return self.table.get_cell(row, "Email address")
        return super().get_email(row[: self._grade_column])  # students write the later columns

    def get_maximum(self, row: Row, column: int) -> str:
        index = self.table.find_column("Maximum Grade") or column + 1
        return row[index] if index < len(row) else ""

    def find_mark_columns(self) -> dict[int, list[str]]:
        column = self._grade_column
        return {} if column is None else {column: [self.table.header[column]]}

    def is_default_column(self, column: int) -> bool:
        return True

    def is_locked(self, row: Row, column: int) -> bool:
        if self._is_english:
            return self.table.get_cell(row, "Grade can be changed").casefold() == "no"
        # The answer follows the maximum, or else the state of the marking workflow.
        if any(map(_is_no, row[column + 2 : column + 4])):
            return True
        if not row[column].strip():
            return False
        # In a language that is not listed, one of two different answers is No.
        answers = {cell for other in self.table.rows for cell in other[column + 2 : column + 3]}
        return len(answers) == 2 and not any(map(_is_no, answers))

    def is_late(self, row: Row) -> bool:
        """A translated note is taken for lateness if it holds a duration, which has no year."""
        state, *notes = self._get_status(row).split(" - ")
        if self._is_english:
            return any(note.strip().endswith("late") for note in notes)
        has_duration = any(re.search(r"\d", n) and not re.search(r"\d{4}", n) for n in notes)
        return has_duration and not DRAFT_PATTERN.search(state)

    def is_draft(self, row: Row, column: int) -> bool:
        return bool(DRAFT_PATTERN.search(self._get_status(row).partition(" - ")[0]))

    def _get_status(self, row: Row) -> str:
        """In a translated worksheet, the status follows the name and the email address."""
        if self._is_english or "status" in self.table.titles:
            return self.table.get_cell(row, "Status")
        email_columns = [i for i, cell in enumerate(row[: self._grade_column]) if "@" in cell]
        return row[max(email_columns, default=0 if self._is_blind else 1) + 1]

    def match_own_download(self, students: list[Student]) -> Matches:
        """A download is of individuals or of teams, whichever matches more of its directories."""
        individuals = {}
        for student, indexes in super().match_own_download(students).items():
            if self._has_same_name(student, self.student_rows[indexes[0]]):
                individuals[student] = indexes
        teams = [self._match_teams(students, column) for column in self._find_team_columns()]
        return max([individuals, *teams], key=len)

    def _has_same_name(self, student: Student, row: Row) -> bool:
        words = set(split_name(student.name))
        blind_name = re.sub(r"\d", "", row[0])  # "Participant"
        candidates = [set(split_name(name)) for name in (self.get_name(row), blind_name)]
        return any(other and (other <= words or words <= other) for other in candidates)

    def _find_team_columns(self) -> list[int]:
        """Never returns a column that a student can write, such as the online text."""
        if self._is_english or self._grade_column is None:
            return self.find_columns("Group")
        return [self._grade_column - 1, self._grade_column - 2]  # the marker may come between

    def _match_teams(self, students: list[Student], column: int) -> Matches:
        """Matches by name, because the team id of a directory is not in the worksheet."""
        cells = [row[column].strip() for row in self.student_rows]
        index, matches = build_index(map(split_name, cells)), {}
        for student in students:
            members = index.get(split_name(student.name), [])
            if len({cells[member] for member in members}) == 1:  # not both Team_A and Team A
                matches[student] = members
        return matches

    def select_key_columns(self) -> list[int]:
        """The import also needs the grade's date, which is the last column of dates."""
        if self._is_english:
            return self.find_columns("Identifier", "Last modified (grade)")
        date_columns = []
        for column in range((self._grade_column or 0) + 2, len(self.table.header)):
            if all(DATE_PATTERN.fullmatch(row[column].strip()) for row in self.student_rows):
                date_columns.append(column)
        return [0, *date_columns[-1:]]

    def select_upload_columns(self, column: int) -> list[int]:
        """Comments are left out, because the import would replace them with their plain text."""
        leading_columns = range(len(self.table.header))[: column + 2]  # up to the maximum
        comments = self.find_columns("Feedback comments")
        return sorted({*leading_columns, *self.select_key_columns()}.difference(comments))


def _is_no(cell: str) -> bool:
    return cell.strip().casefold() in NO_TRANSLATIONS.split()


def create_feedback_files(student: Student, result: GradingResult, page: str) -> dict[str, bytes]:
    """A team's directory reaches each member. Sorting puts `_file` before `_onlinetext`."""
    matches = [DIRECTORY_PATTERN.match(entry.original_path) for entry in student.entries]
    directories = sorted(match[0] for match in matches if match)
    return {f"{directories[0]}/{FEEDBACK_PAGE_NAME}": page.encode()} if directories else {}


LMS = Lms(
    MoodleGradebook.lms_name,
    assign_files,
    MoodleGradebook,
    create_feedback_files,
    feedback_menu="the assignment, Upload multiple feedback files in a zip",
    feedback_advice="Upload the marks first: after the feedback, Moodle skips the worksheet.",
    has_full_names=True,
)
