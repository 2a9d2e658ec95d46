"""Decides which marks go into a gradebook. A mark that a person entered is kept."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pcalab.errors import UsageError
from pcalab.grading.result import GradingResult
from pcalab.lms import plain
from pcalab.lms.csv_table import Number, Row, parse_number
from pcalab.lms.gradebook import UploadRow
from pcalab.lms.mark_history import MarkHistory
from pcalab.lms.matching import Matches
from pcalab.lms.registry import LMS_BY_NAME, read_gradebook
from pcalab.lms.students import Student, format_label
from pcalab.reporting.plain_text import format_score
from pcalab.reporting.scaling import scale_result, scale_score
from pcalab.text import format_points, sanitize_text

EXCUSED_CELLS = ("ex", "excused", "exempt")


class StudentMessage(NamedTuple):
    label: str
    text: str


@dataclass(frozen=True)
class GradebookEntry:
    """What the update did for one submission."""

    maximum: float  # of the cell, or 0 if the cell is left as it was
    allows_feedback: bool  # no mark in the LMS contradicts the feedback
    is_new: bool  # the LMS does not have this outcome yet


@dataclass(frozen=True, eq=False)
class MarkCell:
    row: Row
    key: str  # in MarkHistory
    label: str
    text: str
    maximum: Number

    @property
    def mark(self) -> float | None:
        number = parse_number(self.text)
        return round(number.value, 2) if number else None


class GradebookUpdater:
    def __init__(self, path: Path, column_name: str | None, replaces_marks: bool) -> None:
        """Validates the whole gradebook, so that a problem is reported before any grading."""
        self.gradebook = read_gradebook(path)
        self.export_hash = sha256(path.read_bytes()).hexdigest()
        self._replaces_marks = replaces_marks
        self._column = self._select_column(column_name)
        self.column_title = self.gradebook.table.header[self._column].strip()
        if cell := self.gradebook.find_garbled_cell(self._column):
            raise UsageError(
                f"{path} is not in UTF-8, so its encoding is a guess, and the upload needs "
                f"'{sanitize_text(cell)}' exactly. Use the LMS's export, or save as 'CSV UTF-8'"
            )
        if problem := self.gradebook.find_column_problem(self._column):
            raise UsageError(f"{path}: the column '{self.column_title}' cannot be used: {problem}")
        self._cells = [self._create_cell(row, path) for row in self.gradebook.student_rows]
        self._cells_by_student: dict[Student, list[MarkCell]] = {}
        self._students_by_cell: dict[MarkCell, list[Student]] = defaultdict(list)
        self.upload_rows: dict[MarkCell, UploadRow] = {}
        self.omissions: list[StudentMessage] = []
        self.changes: list[StudentMessage] = []

    def match_students(self, students: list[Student]) -> None:
        matches: Matches = {}
        by_source = sorted(students, key=lambda student: student.source_index)
        for _, group in groupby(by_source, key=lambda student: student.source_index):
            batch = list(group)
            lms = LMS_BY_NAME[batch[0].lms_name]
            if lms.gradebook_type is type(self.gradebook):
                matches |= self.gradebook.match_own_download(batch)
            elif lms.has_shared_ids:
                matches |= self.gradebook.match_by_shared_id(batch, lms is plain.LMS)
        for student in students:
            self._cells_by_student[student] = [self._cells[i] for i in matches.get(student, [])]
            for cell in self._cells_by_student[student]:
                self._students_by_cell[cell].append(student)

    def get_display_name(self, student: Student) -> str:
        """Return the name in the gradebook, unless it may be garbled or a team member's."""
        cells = [c for c in self._cells_by_student[student] if self._get_owners(c) == [student]]
        if not cells or LMS_BY_NAME[student.lms_name].has_full_names:
            return student.name
        name = sanitize_text(self.gradebook.get_name(cells[0].row))
        return name if name and self.gradebook.table.is_exact(name) else student.name

    def is_late(self, student: Student) -> bool:
        return any(self.gradebook.is_late(cell.row) for cell in self._cells_by_student[student])

    def is_draft(self, student: Student) -> bool:
        cells = self._cells_by_student[student]
        return any(self.gradebook.is_draft(cell.row, self._column) for cell in cells)

    def list_absent_students(self) -> list[tuple[str, str]]:
        """Return the name and the id in each row that no submission matches."""
        rows = [cell.row for cell in self._cells if cell not in self._students_by_cell]
        return [(self.gradebook.get_name(row), self.gradebook.get_lms_id(row)) for row in rows]

    def enter_result(
        self, student: Student, result: GradingResult, history: MarkHistory
    ) -> GradebookEntry:
        cells, written_cells = self._cells_by_student[student], []
        if not cells:
            reason = "matches no single row of the gradebook"
            if not self.gradebook.table.is_unicode:
                reason += ", whose names may be misread: save it as 'CSV UTF-8'"
            self.omissions.append(StudentMessage(format_label(student.name, student.id), reason))
        for cell in cells:
            if reason := self._find_reason_to_keep(cell, student, result, history):
                self.omissions.append(StudentMessage(cell.label, reason))
            else:
                self._write_mark(cell, student, result, history)
                written_cells.append(cell)
        if result.status != "graded":
            is_open = all(
                student in self._get_owners(cell) and self.gradebook.is_unmarked(cell.text)
                for cell in cells
            )
            return GradebookEntry(0, allows_feedback=is_open, is_new=True)
        return GradebookEntry(
            written_cells[0].maximum.value if written_cells else 0,
            # A team shares its feedback, so that has to agree with every member's mark.
            allows_feedback=bool(cells) and written_cells == cells,
            is_new=any(cell in self.upload_rows for cell in cells),
        )

    def format_upload(self) -> str:
        rows = [self.upload_rows[cell] for cell in self._cells if cell in self.upload_rows]
        return self.gradebook.create_upload(rows, self._column).to_text()

    def _write_mark(
        self, cell: MarkCell, student: Student, result: GradingResult, history: MarkHistory
    ) -> None:
        mark, latest = scale_score(result, cell.maximum.value), history.latest.get(cell.key)
        # The LMS may by now hold any mark that was written since the export was made.
        possible_marks = set(history.get_written_marks(cell.key, student.id, cell.maximum.value))
        if self.export_hash not in history.exports and cell.mark == latest:
            possible_marks = set()
        previous = cell.mark
        if latest is not None and (cell.mark is None or cell.mark in possible_marks):
            previous = latest
        if previous is not None and previous != mark:
            text = f"from {format_points(previous)} to {format_score(mark, cell.maximum.value)}"
            self.changes.append(StudentMessage(cell.label, text))
        replaces_foreign_mark = history.foreign_marks.pop(cell.key, "")
        if cell.mark != mark or possible_marks - {mark} or replaces_foreign_mark:
            row = list(cell.row)
            row[self._column] = f"{mark:.2f}".replace(".", cell.maximum.decimal_mark)
            self.upload_rows[cell] = UploadRow(row, scale_result(result, cell.maximum.value))
            if cell.mark is not None:  # the upload may never happen
                possible_marks.add(cell.mark)
        history.marks[cell.key], history.latest[cell.key] = sorted({mark, *possible_marks}), mark

    def _find_reason_to_keep(
        self, cell: MarkCell, student: Student, result: GradingResult, history: MarkHistory
    ) -> str:
        owners, label = self._get_owners(cell), format_label(student.name, student.id)
        foreign_mark = self._find_foreign_mark(cell, student, result, history)
        history.record_foreign_mark(cell.key, foreign_mark)
        conflict = f"has the mark {foreign_mark}, which pcalab did not write"
        if cell.key in history.latest:
            latest = format_points(history.latest[cell.key])
            conflict = f"has the mark {foreign_mark}, where pcalab last wrote {latest}"
        conditions = {
            f"a later source counts in place of {label}": student not in owners,
            "several submissions match this row": len(owners) > 1,
            result.status.replace("-", " "): result.status != "graded",
            "excused": cell.text.casefold() in EXCUSED_CELLS,
            "the grade is locked": self.gradebook.is_locked(cell.row, self._column),
            f"{conflict} (see --replace-marks)": foreign_mark and not self._replaces_marks,
        }
        return next((reason for reason, holds in conditions.items() if holds), "")

    def _find_foreign_mark(
        self, cell: MarkCell, student: Student, result: GradingResult, history: MarkHistory
    ) -> str:
        """Return what a person entered in `cell`, or "" if pcalab may write there."""
        own_marks = history.get_written_marks(cell.key, student.id, cell.maximum.value)
        if self.export_hash in history.exports:
            if cell.key in history.foreign_marks:  # a newer export may have shown it
                return history.foreign_marks[cell.key]
        elif cell.key in history.latest:
            # A new export follows the last upload, so an earlier mark was entered again by hand.
            own_marks = [history.latest[cell.key]]
        is_own = cell.mark in own_marks or cell.mark == scale_score(result, cell.maximum.value)
        return "" if is_own or self.gradebook.is_unmarked(cell.text) else cell.text

    def _get_owners(self, cell: MarkCell) -> list[Student]:
        """Return the submissions that match `cell`, from the last source that has one."""
        students = self._students_by_cell[cell]
        last_index = max(student.source_index for student in students)
        return [student for student in students if student.source_index == last_index]

    def _select_column(self, name: str | None) -> int:
        choices = self.gradebook.find_mark_columns()
        if name is None:
            columns = list(filter(self.gradebook.is_default_column, choices))
        else:
            key = name.strip().casefold()
            columns = [column for column in choices if key in map(str.casefold, choices[column])]
        if len(columns) == 1:
            return columns[0]
        problem = f"no single column is called '{name}'" if name else "--column is needed"
        titles = "".join(f"\n  {self.gradebook.table.header[i]}" for i in choices) or " none"
        raise UsageError(f"{problem}. The gradebook's choices are:{sanitize_text(titles)}")

    def _create_cell(self, row: Row, path: Path) -> MarkCell:
        gradebook, maximum_text = self.gradebook, self.gradebook.get_maximum(row, self._column)
        maximum = parse_number(maximum_text)
        if not maximum or not maximum.value:
            raise UsageError(
                f"{path}: marks are scaled to the maximum of '{self.column_title}', but the "
                f"{gradebook.maximum_source} gives '{maximum_text}'. It needs a plain number above "
                "0, such as 100"
            )
        lms_id = gradebook.get_lms_id(row)
        label = format_label(gradebook.get_name(row), lms_id)
        key = f"{self.column_title}: {lms_id}"
        return MarkCell(row, key, label, row[self._column].strip(), maximum)
