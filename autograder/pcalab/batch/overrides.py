"""Reads an instructor's overrides from CSV, and applies them to the results."""

from collections import defaultdict
from copy import replace
from dataclasses import dataclass
from pathlib import Path

from pcalab.batch.run_state import OverrideBasis, RunState
from pcalab.batch.student_results import StudentResult
from pcalab.errors import UsageError
from pcalab.grading.result import Override, round_points
from pcalab.lms.csv_table import (
    CsvTable,
    CsvText,
    Row,
    iter_possible_tables,
    parse_number,
    read_csv_text,
    remove_formula_escape,
)
from pcalab.lms.matching import normalize_id
from pcalab.lms.students import Student
from pcalab.reporting.plain_text import format_score
from pcalab.text import format_points, sanitize_text

MAX_REASON_CHARACTERS = 1000


@dataclass(frozen=True)
class OverrideRow:
    location: str  # as in "overrides.csv, row 3"
    reason: str
    points: float
    is_adjustment: bool  # otherwise `points` is the score


def select_overrides(path: Path | None, state: RunState) -> tuple[str, CsvText] | None:
    """Return the name and the text of the file at `path`, or else of the remembered one."""
    if path:
        source = read_csv_text(path)
        state.overrides_file, state.overrides_text = str(path.resolve()), source.text
        return path.name, source
    if not state.overrides_file:
        return None
    file = Path(state.overrides_file)
    if file.is_file() and read_csv_text(file).text != state.overrides_text:
        raise UsageError(
            f"{file} was edited after these results were marked with it. To use it as it is now, "
            f"add --overrides {file}"
        )
    return file.name, CsvText(state.overrides_text)


def parse_overrides(
    name: str, source: CsvText, students: list[Student], max_score: float
) -> dict[Student, OverrideRow]:
    table = next(filter(_has_override_columns, iter_possible_tables(source)), None)
    if table is None:
        raise UsageError(f"{name} needs the columns id, reason, and score or adjustment")
    table = table.pad_rows(name)
    students_by_id = defaultdict(list)
    for student in students:
        students_by_id[normalize_id(student.id)].append(student)
    overrides: dict[Student, OverrideRow] = {}
    for number, row in zip(table.row_numbers, table.rows, strict=True):
        location = f"{name}, row {number}"
        student_id = remove_formula_escape(table.get_cell(row, "id"))
        similar = students_by_id[normalize_id(student_id)]
        matches = [student for student in similar if student.id == student_id] or similar
        if len(matches) != 1:
            problem = "several submissions have" if matches else "no submission has"
            raise UsageError(f"{location}: {problem} the id '{student_id}'. See grades.csv")
        if earlier := overrides.get(matches[0]):
            raise UsageError(f"{location}: the id '{student_id}' is also in {earlier.location}")
        overrides[matches[0]] = override = _parse_row(table, row, location)
        if not (-max_score if override.is_adjustment else 0) <= override.points <= max_score:
            points = format_points(override.points)
            raise UsageError(f"{location}: {points} is {_format_range(max_score)}")
    return overrides


def _has_override_columns(table: CsvTable) -> bool:
    titles = set(table.titles)
    return {"id", "reason"} <= titles and bool({"score", "adjustment"} & titles)


def _parse_row(table: CsvTable, row: Row, location: str) -> OverrideRow:
    reason = sanitize_text(" ".join(remove_formula_escape(table.get_cell(row, "reason")).split()))
    if not reason:
        raise UsageError(f"{location}: the reason is missing")
    if len(reason) > MAX_REASON_CHARACTERS:
        raise UsageError(f"{location}: the reason has over {MAX_REASON_CHARACTERS} characters")
    if not table.is_exact(reason):
        raise UsageError(f"{location}: the reason may be misread. Save the file as 'CSV UTF-8'")
    score, adjustment = table.get_cell(row, "score"), table.get_cell(row, "adjustment")
    if bool(score) == bool(adjustment):
        raise UsageError(f"{location}: it needs exactly one of score and adjustment")
    text = remove_formula_escape(score or adjustment).replace("\N{MINUS SIGN}", "-")
    number = parse_number(text[1:] if text.startswith(("+", "-")) else text)
    if number is None:
        raise UsageError(f"{location}: '{text}' is not a plain number, such as 85 or -2.5")
    points = -number.value if text.startswith("-") else number.value
    return OverrideRow(location, reason, points, is_adjustment=bool(adjustment))


def apply_override(item: StudentResult, row: OverrideRow, state: RunState) -> None:
    """Set the result of `item`, and a warning if it is not the one that `row` was decided on."""
    result = item.result
    if result.status == "grader-error" and row.is_adjustment:  # there is no score to adjust
        return
    decision = repr((row.reason, row.points, row.is_adjustment))
    basis = state.override_bases.get(item.student.id)
    if basis is None or basis.decision != decision:
        basis = OverrideBasis(decision, item.submission_hash, result.max_score)
        state.override_bases[item.student.id] = basis
    score = round_points(result.score + row.points if row.is_adjustment else row.points)
    if (basis.submission_hash, basis.max_score) != (item.submission_hash, result.max_score):
        subject = (
            "rubric's total" if basis.submission_hash == item.submission_hash else "submission"
        )
        item.override_warning = (
            f"The {subject} has changed, and earns {format_score(result.score, result.max_score)} "
            f"without the override, which still applies. Edit or remove {row.location}."
        )
        score = min(max(score, 0), result.max_score)
    if not 0 <= score <= result.max_score:
        raise UsageError(
            f"{row.location}: the adjustment takes {format_points(result.score)} to "
            f"{format_points(score)}, which is {_format_range(result.max_score)}"
        )
    override = Override(round_points(score - result.score), row.reason)
    item.result = replace(result, status="graded", override=override)


def _format_range(max_score: float) -> str:
    return f"out of range, for a mark from 0 to {format_points(max_score)}"
