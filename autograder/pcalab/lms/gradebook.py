"""The base class of each LMS's gradebook."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

from pcalab.grading.result import GradingResult
from pcalab.lms.csv_table import CsvTable, Row
from pcalab.lms.matching import Matches, match_by_id
from pcalab.lms.students import Student

PCA_TITLE_PATTERN = re.compile(r"(?<![a-z])pca(?![a-z])|principal comp", re.IGNORECASE)


@dataclass(frozen=True)
class UploadRow:
    cells: Row  # with the new mark
    result: GradingResult  # on the gradebook's scale


class Gradebook(ABC):
    lms_name: str
    upload_menu: str  # where gradebook.csv is uploaded
    maximum_source: str = "column's title"
    id_titles: tuple[str, ...]  # the columns that hold ids, starting with the LMS's own
    mark_title_pattern: re.Pattern[str]  # its groups are other names for the column

    def __init__(self, table: CsvTable) -> None:
        self.table = table

    @staticmethod
    @abstractmethod
    def matches_table(table: CsvTable) -> bool: ...

    @abstractmethod
    def get_maximum(self, row: Row, column: int) -> str:
        """Return the greatest mark for a cell, as it is written."""

    @cached_property
    def student_rows(self) -> list[Row]:
        return [row for row in self.table.rows if self.is_student_row(row)]

    def is_student_row(self, row: Row) -> bool:
        return bool(self.get_lms_id(row))

    def get_lms_id(self, row: Row) -> str:
        return self.table.get_cell(row, *self.id_titles)

    def get_shared_ids(self, row: Row) -> list[str]:
        """Return the ids that the institution assigned, which another system may use too."""
        return [self.table.get_cell(row, title) for title in self.id_titles]

    def get_name(self, row: Row) -> str:
        first_name = self.table.get_cell(row, "First Name", "FirstName")
        last_name = self.table.get_cell(row, "Last Name", "LastName")
        return self.table.get_cell(row, "Student") or f"{first_name} {last_name}".strip()

    def get_email(self, row: Row) -> str:
        return next((cell for cell in row if "@" in cell), "")

    def is_unmarked(self, cell: str) -> bool:
        return cell.strip() in ("", "-")

    def is_locked(self, row: Row, column: int) -> bool:
        return False

    def is_late(self, row: Row) -> bool:
        return False

    def is_draft(self, row: Row, column: int) -> bool:
        return False

    def find_mark_columns(self) -> dict[int, list[str]]:
        """Return the names of each column that can hold marks, by its index."""
        columns = {}
        for index, title in enumerate(self.table.header):
            if match := self.mark_title_pattern.fullmatch(title.strip()):
                columns[index] = [match[0], *filter(None, match.groups())]
        return columns

    def is_default_column(self, column: int) -> bool:
        return bool(PCA_TITLE_PATTERN.search(self.table.header[column]))

    def find_column_problem(self, column: int) -> str:
        """Return why the LMS would ignore or misread marks that are uploaded to `column`."""
        return ""

    def match_own_download(self, students: list[Student]) -> Matches:
        """Match `students`, who come from a download of this gradebook's LMS."""
        return match_by_id([list(map(self.get_lms_id, self.student_rows))], students)

    def match_by_shared_id(self, students: list[Student], may_be_lms_ids: bool) -> Matches:
        """Match `students`, whose ids are email addresses or were assigned by the institution."""
        rows = self.student_rows
        columns = [list(column) for column in zip(*map(self.get_shared_ids, rows), strict=True)]
        if may_be_lms_ids:
            columns.append(list(map(self.get_lms_id, rows)))
        with_email = [student for student in students if "@" in student.id]
        without_email = [student for student in students if "@" not in student.id]
        email_matches = match_by_id([*columns, list(map(self.get_email, rows))], with_email)
        return email_matches | match_by_id(columns, without_email)

    def create_upload(self, rows: list[UploadRow], column: int) -> CsvTable:
        """A title or a cell that may be garbled is left out. See find_garbled_cell."""
        table = self.table
        columns = [i for i in self.select_upload_columns(column) if table.is_exact(table.header[i])]
        cells = [
            [row.cells[i] if table.is_exact(row.cells[i]) else "" for i in columns] for row in rows
        ]
        return CsvTable([table.header[i] for i in columns], cells, has_bom=table.has_bom)

    def find_garbled_cell(self, column: int) -> str:
        """Return a title or a cell that the upload needs, but whose encoding is a guess."""
        columns = self.select_key_columns()
        cells = [row[i] for row in [self.table.header, *self.student_rows] for i in columns]
        cells.append(self.table.header[column])
        return next((cell for cell in cells if not self.table.is_exact(cell)), "")

    def select_key_columns(self) -> list[int]:
        """Return the columns by which the LMS finds an uploaded row."""
        return self.find_columns(*self.id_titles)

    def select_upload_columns(self, column: int) -> list[int]:
        return sorted([*self.find_columns(*self.id_titles), column])

    def find_columns(self, *titles: str) -> list[int]:
        return [index for index in map(self.table.find_column, titles) if index is not None]
