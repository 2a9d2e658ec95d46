"""The sequence of docs/lms.md for each LMS: grade 120, override three, add a late batch."""

import csv
import html
import io
import re
from typing import NamedTuple

import pytest
from helpers import (
    CONFIG,
    PLAIN,
    create_archive,
    edit_steps,
    read_archive,
    read_rows,
    run_grade,
    slow,
    write_file,
)

pytestmark = slow
CLASSES = [
    (PLAIN, 100),
    (edit_steps(mean="self.mean = X.mean()"), 90),
    (edit_steps(svd="U, s, Vt = np.linalg.svd(X, False)", returns="return X"), 70),
    (edit_steps(select="self.components = Vt[:k]"), 96),
]
MAXIMUM = 7  # so that the rows have to be rounded


class Layout(NamedTuple):
    file_name: str
    header: str
    row: str
    mark_column: int


LAYOUTS = {
    "Canvas": Layout("s{id}_{id}_9{id}{day}_a.py", "Student,ID,PCA (5)\nPoints Possible,,7", "S{id},{id},{mark}", 2),
    "Moodle": Layout("S{id} X_{id}_assignsubmission_file/a.py", "Identifier,Full name,Grade,Maximum Grade", "Participant {id},S{id} X,{mark},7", 2),
    "Blackboard": Layout("PCA_{id}_attempt_2027-01-0{day}-09-00-00_a.py", "Username,PCA [Total Pts: 7 Score] |5", "{id},{mark}", 1),
    "Brightspace": Layout("{id}-500 - S{id} X - Jan {day}, 2027 915 AM/a.py", "OrgDefinedId,First Name,Last Name,PCA Points Grade <Numeric MaxPoints:7>,End-of-Line Indicator", "#{id},S{id},X,{mark},#", 1),
}  # fmt: skip


def write_download(path, layout, day, sources):
    files = {layout.file_name.format(id=i, day=day): code for i, code in sources.items()}
    return write_file(path, create_archive(files))


def compute_table_total(text):
    """Return the total of the table in a page or in plain text, and the mark that it states."""
    text = html.unescape(text)
    table = text[text.index("The class has the skeleton's names") :]
    *rows, total = re.findall(r"(?:  |>|Score: )([\d.]+) of [\d.]+", table)
    adjustments = re.findall(r"instructor's decision\D+?([-+]?[\d.]+)", table)
    return round(sum(map(float, rows + adjustments)), 2), float(total)


@pytest.mark.parametrize("lms_name", LAYOUTS)
def test_every_number_agrees(lms_name, tmp_path):
    layout, out = LAYOUTS[lms_name], tmp_path / "out"
    lms_marks = dict.fromkeys(map(str, range(1000, 1123)), "")

    def grade_and_upload(*arguments):
        rows = [layout.row.format(id=i, mark=mark) for i, mark in lms_marks.items()]
        export = write_file(tmp_path / "export.csv", "\n".join([layout.header, *rows]))
        assert run_grade(*arguments, "--out", out, "--gradebook", export)[0] == 0
        uploaded = list(csv.reader(io.StringIO((out / "gradebook.csv").read_text("utf-8"))))[1:]
        uploads = {re.search(r"\d{4}", row[0])[0]: row for row in uploaded}
        lms_marks.update({i: row[layout.mark_column] for i, row in uploads.items()})
        feedback = {i: row[2] for i, row in uploads.items()} if lms_name == "Blackboard" else {}
        if lms_name != "Blackboard":
            members = read_archive(out / "feedback.zip").items()
            feedback = {re.search(r"\d{4}", name)[0]: data.decode() for name, data in members}
        for student_id in uploads:
            assert compute_table_total(feedback[student_id]) == (float(lms_marks[student_id]),) * 2
        return set(uploads)

    samples = {str(1000 + n): CLASSES[n % 4] for n in range(120)} | {"1003": ("print(1)", None)}
    first = write_download(tmp_path / "first.zip", layout, 1, {i: s[0] for i, s in samples.items()})
    assert len(grade_and_upload(first)) == 119
    text = "id,reason,score,adjustment\n1000,Copied,,-50\n1001,Regrade,93.5,\n1003,A PDF,60,\n"
    overrides = write_file(tmp_path / "overrides.csv", text)
    assert grade_and_upload(first, "--overrides", overrides) == {"1000", "1001", "1003"}
    late_ids = {"1002", "1120", "1121"}
    late = write_download(tmp_path / "late.zip", layout, 2, dict.fromkeys(late_ids, PLAIN))
    assert grade_and_upload(first, late) == late_ids

    expected = {i: score for i, (_, score) in samples.items()} | dict.fromkeys(late_ids, 100)
    expected |= {"1000": 50, "1001": 93.5, "1003": 60}
    rows, report = read_rows(out), (out / "report.html").read_text("utf-8")
    assert {i: float(row["score"]) for i, row in rows.items()} == expected
    for student_id, score in expected.items():
        mark, row = round(score / 100 * MAXIMUM, 2), rows[student_id]
        assert sum(float(row[key] or 0) for key in [*CONFIG.points, "adjustment"]) == score
        assert float(lms_marks[student_id]) == mark
        [page] = (out / "feedback").glob(f"*{student_id}.html")
        assert compute_table_total(page.read_text("utf-8")) == (mark, mark)
        cells = (
            rf">{student_id}</td>\s*<td[^>]*>\w+</td><td[^>]*>{score:g}</td>\s*<td[^>]*>{mark:g}<"
        )
        assert re.search(cells, report)
