"""Marks reach the right rows, and nothing else in a gradebook is written over."""

import csv
import io
from dataclasses import replace

import pytest
from helpers import CONFIG, PLAIN, edit_steps, grade_files, write_file
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pcalab.errors import UsageError
from pcalab.grading.pipeline import create_grader_error_result
from pcalab.lms import plain
from pcalab.lms.gradebook_update import GradebookUpdater
from pcalab.lms.mark_history import MarkHistory
from pcalab.lms.students import Student

PLAIN_LAYOUT = plain.LMS.name
WRONG = edit_steps(svd="U, s, Vt = np.linalg.svd(X, full_matrices=False)")
CANVAS = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (7)", "PCA (8)", "Total"],
    ["", "", "", "", "", "Manual Posting", "", ""],
    ["    Points Possible", "", "", "", "", "5.00", "25.00", "(read only)"],
    ["Núñez, José", "1", "0042", "jn", "A; 1", "4.5", "", "=1+1"],
    ["Li, Bo", "2", "0043", "bl", "A", "", "3.00", ""],
    ["Li, Bo", "3", "0044", "bl2", "B", "", "EX", ""],
    ["Absent, Al", "4", "0001", "aa", "B", "", "7", ""],
    ["Student, Test", "5", "", "", "B", "", "", ""],
]
JOSE = [[*CANVAS[0][:5], "PCA (8)"], [*CANVAS[3][:5], "20.00"]]
GERMAN = ["ID", "Name", "Status", "Gruppe", "Bewertung", "Bestwertung", "Änderbar", "Geändert"]


@pytest.fixture(scope="module")
def marks():
    return {
        80: grade_files(WRONG),
        100: grade_files(PLAIN),
        "fault": create_grader_error_result("", CONFIG),
    }


def encode_rows(rows, encoding="utf-8", above="", **style):
    buffer = io.StringIO()
    csv.writer(buffer, **style).writerows(rows)
    return (above + buffer.getvalue()).encode(encoding)


@pytest.fixture
def fill(tmp_path, marks):
    def fill_gradebook(rows, lms_name, scores, column=None, replace_marks=False):
        """`scores` is by id, or by id and name. Returns the upload, omissions and updater."""
        data = rows if isinstance(rows, bytes) else encode_rows(rows)
        updater = GradebookUpdater(write_file(tmp_path / "g.csv", data), column, replace_marks)
        students = {}
        for key, score in scores.items():
            student_id, name = key if isinstance(key, tuple) else (key, key)
            students[Student(student_id, name, False, [], lms_name)] = score
        updater.match_students(list(students))
        for student, score in students.items():
            updater.enter_result(student, marks[score], MarkHistory())
        text = updater.format_upload().lstrip("\ufeff")
        table = csv.reader(io.StringIO(text), delimiter=";" if text.startswith("Student;") else ",")
        return list(table), " | ".join(map(": ".join, sorted(updater.omissions))), updater

    return fill_gradebook


def replace_cell(rows, row, column, value):
    changed = [list(row) for row in rows]
    changed[row][column] = value
    return changed


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
        {"delimiter": ";", "above": "sep=;\n"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"above": "Marks for term 1,,\n,,\n\n", "lineterminator": "\r"},
    ],
)
def test_canvas_gets_only_the_ids_the_column_and_the_new_marks(style, fill):
    rows, notes, updater = fill(
        encode_rows(CANVAS, **style), "Canvas", {"1": 80, "2": "fault", "3": 80, "9": 80}
    )
    assert rows == JOSE
    assert notes.startswith("9: matches no single row of the gradebook")
    assert notes.split(" | ")[1:] == [
        "Li, Bo (2): grader error",
        "Li, Bo (3): excused",
    ]
    assert updater.list_absent_students() == [("Absent, Al", "4")]


def test_a_mark_that_pcalab_did_not_write_is_kept_unless_asked(fill):
    rows, notes, _ = fill(CANVAS, "Canvas", {"2": 80})
    assert (rows[1:], "has the mark 3.00" in notes) == ([], True)
    rows, _, _ = fill(CANVAS, "Canvas", {"2": 80, "3": 80}, replace_marks=True)
    assert [(row[1], row[-1]) for row in rows[1:]] == [("2", "20.00")]


def test_one_kind_of_id_is_never_taken_for_another(fill):
    assert (
        fill(CANVAS, "Gradescope", {"42": 80})[0]
        == fill(CANVAS, PLAIN_LAYOUT, {"JN": 80})[0]
        == JOSE
    )
    assert fill(CANVAS, "Moodle", {"1": 80})[0] == JOSE[:1]
    assert fill(CANVAS, "Gradescope", {"42": 80, "jn": 80})[0] == JOSE[:1]
    # The others show that these are SIS ids, so 2 is not Canvas's user 2.
    rows, notes, _ = fill(CANVAS, PLAIN_LAYOUT, {"42": 80, "44": 80, "2": 80}, replace_marks=True)
    assert (rows, notes.startswith("2: matches no")) == (JOSE, True)


def create_moodle_rows(*teams, answers=("Ja",) * 4, mark=""):
    people = zip(("Ann Ax", "Bob By", "Cy Cz", "Di Do"), teams, answers, strict=False)
    rows = [
        [f"Teilnehmer/in{11 + n}", p[0], "Abgegeben", p[1], mark, "10,00", p[2], "-"]
        for n, p in enumerate(people)
    ]
    return [GERMAN, *rows]


def test_moodles_teams_are_matched_by_name_in_any_language(fill):
    teams = {("12", "Team A"): 100, ("11", "Team B"): 80, "Default group": 80}
    rows, _, _ = fill(
        create_moodle_rows("Team_A", "Team_B", "Team_A", "Default group"), "Moodle", teams
    )
    assert [row[4] for row in rows[1:]] == ["10,00", "8,00", "10,00", "8,00"]
    assert fill(create_moodle_rows("Other", "Other"), "Moodle", teams)[0][1:] == []
    assert (
        fill(create_moodle_rows("Team_A", "Team A"), "Moodle", {("5", "Team A"): 80})[0][1:] == []
    )


@pytest.mark.parametrize(
    ("answers", "marked"),
    [(("Nein", "Ja"), ["Bob By"]), (("いいえ", "はい"), ["Bob By"]), (("Ae", "Kaore"), [])],
)
def test_locked_grades_stay_in_any_language(answers, marked, fill):
    both = {("11", "Ann Ax"): 80, ("12", "Bob By"): 80}
    rows, notes, _ = fill(
        create_moodle_rows("", "", answers=answers, mark="5,00"), "Moodle", both, replace_marks=True
    )
    assert ([row[1] for row in rows[1:]], "Ann Ax (11): the grade is locked" in notes) == (
        marked,
        True,
    )


def test_blackboard_gets_its_marks_and_feedback(fill, marks):
    title = "PCA lab [Total Pts: 50 Score] |812"
    gradebook = [
        [
            "Last Name",
            "First Name",
            "Username",
            "Last Access",
            "Quiz [Total Pts: 5 Score] |811",
            title,
        ]
    ]
    gradebook += [["Li", "Bo", "bl", "", "4", "Needs Grading"], ["Ax", "Ann", "aa", "", "", ""]]
    marks["markup"] = replace(marks[80], file="<b>.py")
    rows, _, _ = fill(
        encode_rows(gradebook, "utf-16", delimiter="\t"), "Blackboard", {"bl": "markup"}
    )
    assert rows[0] == [*gradebook[0][:3], title, "Feedback to Learner", "Feedback Format"]
    [[*who, mark, feedback, form]] = rows[1:]
    assert (who, mark, form) == (["Li", "Bo", "bl"], "40.00", "SMART_TEXT")
    assert "not centered" in feedback and "&lt;b&gt;.py" in feedback


def test_brightspace_is_matched_by_names_that_are_unique_on_both_sides(fill):
    title = "PCA Points Grade <Numeric MaxPoints:10 Weight:5>"
    names = [("Núñez", "José"), ("Li", "Bo"), ("Li", "Bo"), ("Ax", "Ann")]
    gradebook = [["OrgDefinedId", "Last Name", "First Name", title, "End-of-Line Indicator"]]
    gradebook += [[f"#9{n}", *name, "", "#"] for n, name in enumerate(names)]
    scores = {
        ("91", "7001 José Núñez"): 80,
        ("2", "Bo Li"): 80,
        ("3", "Ann Ax"): 80,
        ("4", "Ann Ax"): 80,
    }
    rows, notes, _ = fill(gradebook, "Brightspace", scores)
    assert rows == [["OrgDefinedId", title, "End-of-Line Indicator"], ["#90", "8.00", "#"]]
    assert notes.count("matches no single row") == 3


@pytest.mark.parametrize(
    ("data", "column", "pattern"),
    [
        (
            replace_cell(CANVAS, 0, 6, "Lab (8)"),
            None,
            r"--column is needed.*\n  Quiz \(7\)\n  Lab \(8\)$",
        ),
        ([row[:6] for row in CANVAS], None, "--column is needed"),
        (replace_cell(CANVAS, 0, 6, "PCA Final Score (8)"), None, "ignores.*'Final Score'"),
        (CANVAS, "Exam", "no single column is called 'Exam'"),
        (replace_cell(CANVAS, 2, 6, "1,000"), "PCA", "gives '1,000'"),
        (CANVAS[:2] + CANVAS[3:], "PCA", "Points Possible"),
        ([["a", "b"], ["1", "2"]], None, "not a gradebook"),
        ([["First name", "Assignment: PCA"], ["Ann", "-"]], None, "grading worksheet"),
    ],
)
def test_an_ambiguous_gradebook_is_refused(data, column, pattern, fill):
    with pytest.raises(UsageError, match=pattern):
        fill(data, "Canvas", {}, column)


NON_UNICODE_NAMES = [("Żółć", "cp1250"), ("Жуков", "cp1251"), ("見本", "shift_jis")]
BRIGHTSPACE = [
    "OrgDefinedId",
    "Last Name",
    "First Name",
    "PCA POINTS GRADE <NUMERIC MAXPOINTS:10>",
    "End-of-Line Indicator",
]


def test_brightspace_is_matched_by_a_student_number_if_the_name_agrees(fill):
    gradebook = [BRIGHTSPACE, ["#9001", "Ax", "Ann", "", "#"], ["#9002", "Li", "Bo", "", "#"]]
    rows, _, _ = fill(gradebook, "Brightspace", {("1", "9001 Ax"): 80, ("2", "9002 Other"): 80})
    assert rows[1:] == [["#9001", "8.00", "#"]]


@pytest.mark.parametrize(("name", "encoding"), NON_UNICODE_NAMES)
def test_a_name_in_a_guessed_encoding_matches_nothing(name, encoding, fill):
    rows = [BRIGHTSPACE, ["#1", name, "A", "", "#"], ["#2", "Li", "Bo", "", "#"]]
    scores = {("7", f"A {name}"): 80, ("8", "Bo Li"): 80}
    upload, notes, _ = fill(encode_rows(rows, encoding), "Brightspace", scores)
    assert (upload[1:], "CSV UTF-8" in notes) == ([["#2", "8.00", "#"]], True)


@pytest.mark.parametrize(("name", "encoding"), NON_UNICODE_NAMES)
def test_a_name_in_a_guessed_encoding_is_not_uploaded(name, encoding, fill):
    data = encode_rows(replace_cell(CANVAS[:4], 3, 0, name), encoding)
    assert fill(data, "Canvas", {"1": 80})[0][1] == ["", *JOSE[1][1:]]


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [
        (replace_cell(CANVAS[:3] + CANVAS[4:], 0, 6, "PCA główne (8)"), "cp1250"),
        (
            [
                ["Last Name", "First Name", "Username", "PCA [Total Pts: 5 Score] |2"],
                ["", "", "жук", ""],
            ],
            "cp1251",
        ),
        (
            [
                ["OrgDefinedId", "PCA část Points Grade <MaxPoints:5>", "End-of-Line Indicator"],
                ["#1", "", "#"],
            ],
            "cp1250",
        ),
        (create_moodle_rows("", ""), "cp1252"),
    ],
)
def test_a_required_cell_in_a_guessed_encoding_is_refused(rows, encoding, fill):
    with pytest.raises(UsageError, match="not in UTF-8"):
        fill(encode_rows(rows, encoding), "Canvas", {})


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250"])
def test_moodles_comments_are_not_uploaded_in_any_language(encoding, fill):
    header = [
        "Identyfikator",
        "Nazwa",
        "Status",
        "Ocena",
        "Maksimum",
        "Zmiana (ocena)",
        "Komentarz",
    ]
    row = ["Uczestnik 11", "Ann Ax", "Oddane", "", "20,00", "5 stycznia 2027, 09:15", "Świetnie"]
    upload = fill(encode_rows([header, row], encoding), "Moodle", {("11", "Ann Ax"): 80})[0]
    assert upload == [header[:6], [*row[:3], "16,00", *row[4:6]]]


@pytest.mark.parametrize(
    ("titles", "status", "is_late", "is_draft"),
    [
        ("Status Grade", "Submitted for grading - 2 days 3 hours late", True, False),
        ("Status Grade", "Submitted for grading - Graded", False, False),
        ("Status Grade", "Draft (not submitted) - Assignment is overdue by: 2 days", False, True),
        ("Estado Nota", "Enviado para calificar - 2 días después", True, False),
        ("Estado Nota", "Enviado para calificar - Prórroga hasta 5 de enero de 2027", False, False),
        ("Estado Nota", "Borrador (no enviado)", False, True),
    ],
)
def test_moodles_status_shows_lateness_and_drafts(titles, status, is_late, is_draft, fill):
    header = ["Identifier", "Name", "Email", *titles.split(), "Maximum"]
    row = ["Participant 11", "Ann Ax", "a@example.edu", status, "", "20"]
    updater, student = (
        fill([header, row], "Moodle", {})[2],
        Student("11", "Ann Ax", False, [], "Moodle"),
    )
    updater.match_students([student])
    assert (updater.is_late(student), updater.is_draft(student)) == (is_late, is_draft)


@pytest.mark.parametrize(
    ("header", "lms_name"),
    [
        (["Username", "PCA [Week 3] [Total Pts: 20 Score] |502"], "Blackboard"),
        (["Username", "PCA [3] [Gesamtpunktzahl: 20 Punktzahl] |502"], "Blackboard"),
        (
            [
                "Username",
                "PCA [Week 3] Points Grade <Numeric MaxPoints:20>",
                "End-of-Line Indicator",
            ],
            PLAIN_LAYOUT,
        ),
    ],
)
def test_brackets_in_a_title_are_not_its_maximum(header, lms_name, fill):
    assert fill([header, ["aa"]], lms_name, {"aa": 80})[0][1][1] == "16.00"


@pytest.mark.parametrize(
    "display_type", ["Total Pts: 20 Percentage", "Total Pts: 20 Pass", "Punkte: 20 Prozentsatz"]
)
def test_a_blackboard_column_that_shows_no_score_is_refused(display_type, fill):
    with pytest.raises(UsageError, match=f"display type is {display_type.split()[-1]}"):
        fill([["Username", f"PCA [{display_type}] |502"], ["aa", ""]], "Blackboard", {})


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.text(st.characters(categories=["L"]), min_size=1, max_size=12))
def test_a_name_in_utf_8_is_read_as_it_is(name, fill):
    assert fill(replace_cell(CANVAS, 3, 0, name), "Canvas", {"1": 80})[0][1][0] == name


@pytest.mark.parametrize(
    "header",
    [
        ["Identifier", "Full name", "Status", "Grade", "Maximum Grade", "Online text"],
        ["ID", "Name", "Zustand", "Bewertung", "Bestwertung", "Texteingabe online"],
    ],
)
@pytest.mark.parametrize("typed", ["Ann Ax", "ann@example.org"])
def test_no_match_rests_on_what_a_student_typed(header, typed, fill):
    gradebook = [
        header,
        ["Participant 11", "Ann Ax", "in", "", "10", ""],
        ["Participant 12", "Bob By", "in", "", "10", typed],
    ]
    rows, _, _ = fill(gradebook, "Moodle", {("11", "Ann Ax"): 100, ("12", "Bob By"): 80})
    assert [row[3] for row in rows[1:]] == ["10.00", "8.00"]
    assert fill(gradebook, PLAIN_LAYOUT, {"ann@example.org": 100})[0][1:] == []


def test_blackboard_in_another_order_and_language_uploads_only_its_own_column(fill):
    header = [
        "PCA [Total Pts: 20 Score] |2",
        "Quiz [Total Pts: 5 Score] |1",
        "Username",
        "Last Name",
    ]
    gradebook = [header, ["Needs Marking", "4", "aa", "Ax"], ["B+", "4", "bl", "Li"]]
    rows, notes, _ = fill(gradebook, "Blackboard", {"aa": 80, "bl": 80})
    assert ([row[:3] for row in rows[1:]], "has the mark B+" in notes) == (
        [["16.00", "aa", "Ax"]],
        True,
    )
