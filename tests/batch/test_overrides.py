"""`pcalab grade --overrides`."""

import pytest
from helpers import PLAIN, edit_steps, read_rows, run_grade, slow, write_file, write_files

from pcalab.batch.overrides import parse_overrides
from pcalab.errors import UsageError
from pcalab.lms.csv_table import read_csv_text
from pcalab.lms.students import Student

FILES = {"ann.py": edit_steps(returns="return X_projected + 1"), "bo.py": "", "cy.py": PLAIN}
STUDENTS = [Student(student_id, "", False, [], "") for student_id in ("007", "bo", "-x")]
REASON = '=1+1 <b>"Spoke" to José</b>'


@pytest.fixture
def grade_with(tmp_path):
    def grade_class(text=None):
        options = ["--overrides", write_file(tmp_path / "o.csv", text)] if text else []
        return run_grade(tmp_path / "class", "--out", tmp_path / "out", *options)

    write_files(tmp_path / "class", FILES)
    return grade_class


def parse_file(tmp_path, data):
    source = read_csv_text(write_file(tmp_path / "o.csv", data))
    rows = parse_overrides("o.csv", source, STUDENTS, 100)
    return {s.id: (row.reason, row.points, row.is_adjustment) for s, row in rows.items()}


@pytest.mark.parametrize(
    "data",
    [
        "id,reason,score,adjustment\n007,A,2.5,\nbo,B,,-1\n",
        "\ufeffID;Reason;Score;Adjustment\r\n;;;\r\n7;A;2,5;\r\n\r\nBO;B;;-1\r\n",
        "My decisions\n\nadjustment\tscore\treason\tid\tname\n\t2.50\tA\t007\tAl\n-1\t\tB\tbo\tBo",
        "id,reason,score,adjustment\n007,A,2.5\nbo,B,,\N{MINUS SIGN}1\n".encode("utf-16"),
    ],
)
def test_a_file_is_read_as_a_spreadsheet_saves_it(data, tmp_path):
    assert parse_file(tmp_path, data) == {"007": ("A", 2.5, False), "bo": ("B", -1, True)}


@pytest.mark.parametrize(
    ("row", "pattern"),
    [
        ("nobody,Why,5,", "no submission has the id 'nobody'"),
        ("7,Why,5,", "the id '7' is also in o.csv, row 2"),
        ("bo, ,5,", "the reason is missing"),
        ("bo,Why,101,", "101 is out of range"),
        ("bo,Why,-1,", "-1 is out of range"),
        ("bo,Why,,-101", "-101 is out of range"),
        ("bo,Why,nan,", "'nan' is not a plain number"),
        ("bo,Why,5,5", "it needs exactly one of"),
        ("bo,Why,,", "it needs exactly one of"),
        ("bo,Why,5,,more", "it has more cells"),
        ("bo,Żółć,5,", "the reason may be misread"),
    ],
)
def test_an_invalid_row_is_named(row, pattern, tmp_path):
    data = f"id,reason,score,adjustment\n007,Why,1,\n\n{row}\n".encode("cp1250")
    with pytest.raises(UsageError, match=f"o.csv, row 4: {pattern}"):
        parse_file(tmp_path, data)


def test_an_override_reaches_the_outputs_as_text(grade_with, tmp_path):
    quoted_reason = REASON.replace('"', '""')
    _, output = grade_with(f'id,reason,score,adjustment\nann,"{quoted_reason}",,+5\nbo,PDF,70,\n')
    rows = read_rows(tmp_path / "out")
    assert [rows["ann"][key] for key in ("score", "adjustment", "override_reason")] == [
        "95",
        "5",
        f"'{REASON}",
    ]
    assert (rows["bo"]["status"], rows["bo"]["score"]) == ("graded", "70")
    assert ("2 overridden" in output, "To review" in output) == (True, False)
    for name in ("report.html", "feedback/ann.html"):
        page = (tmp_path / "out" / name).read_text("utf-8")
        assert ("+5" in page, "&lt;b&gt;" in page, "to José</b>" in page) == (True, True, False)


@slow
def test_an_adjustment_past_the_maximum_writes_nothing(grade_with, tmp_path):
    status, output = grade_with("id,reason,adjustment\ncy,Bonus,1\n")
    assert (status, "o.csv, row 2" in output, (tmp_path / "out").exists()) == (2, True, False)


@slow
def test_the_directory_remembers_the_file(grade_with, tmp_path):
    grade_with("id,reason,score\nbo,PDF,70\n")
    write_file(tmp_path / "o.csv", "id,reason,score\n")
    assert "add --overrides" in grade_with()[1]
    (tmp_path / "o.csv").unlink()
    assert "1 overridden" in grade_with()[1]
    assert "bo: from 70 of 100 to no mark" in grade_with("id,reason,score\n")[1]


@slow
def test_a_changed_submission_is_reviewed_until_its_row_is_edited(grade_with, tmp_path):
    text = "id,reason,adjustment\nann,Close,+5\nbo,PDF,70\n"
    grade_with(text)
    write_files(tmp_path / "class", {"ann.py": PLAIN})
    for overrides in (None, text):
        assert "To review (1): ann" in grade_with(overrides)[1]
        assert read_rows(tmp_path / "out")["ann"]["score"] == "100"
    assert "To review" not in grade_with(text.replace("Close,+5", "Late,-5"))[1]
