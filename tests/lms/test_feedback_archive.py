"""feedback.zip, checked by the rule with which each LMS matches a returned file to a student."""

import io
import zipfile

import nbformat
from helpers import (
    PLAIN,
    create_archive,
    create_notebook,
    edit_steps,
    grade_files,
    read_archive,
    run_grade,
    slow,
    write_files,
)

WRONG = edit_steps(mean="self.mean = X.mean()")


def grade_download(tmp_path, files, *options):
    source = write_files(tmp_path, {"in.zip": create_archive(files)}) / "in.zip"
    _, output = run_grade(source, "--out", tmp_path / "out", *options)
    if not (tmp_path / "out" / "feedback.zip").exists():
        return {}, output
    return read_archive(tmp_path / "out" / "feedback.zip"), output


def test_canvas_gets_each_students_own_file_back_with_comments(tmp_path):
    files, output = grade_download(
        tmp_path,
        {
            "ann_LATE_1001_900001_my_pca.py": WRONG,
            "ann_LATE_1001_900002_notes.pdf": "",
            "team_42_1002_900003_hw_1.ipynb": create_notebook("1", WRONG),
            "cy_1003_900004_hw.zip": create_archive({"a.py": WRONG}),
            "di_1004_900005_cut.ipynb": "{",
            "ed_1005_text.html": "",
        },
    )
    by_ids = {tuple([p for p in name.split("_") if p.isdigit()][:2]): files[name] for name in files}
    ann, team, cy, di = (
        by_ids.pop((str(u), str(a)))
        for u, a in [(1001, 900001), (1002, 900003), (1003, 900004), (1004, 900005)]
    )
    assert (
        not by_ids and "Re-Upload Submissions" in output and "Not in feedback.zip (1): ed" in output
    )

    lines = ann.decode().splitlines()
    assert (
        "Your mark: 90 of 100" in lines[0]
        and "One mean is used for all columns, line 11" in ann.decode()
    )
    assert (
        lines[10] == "        self.mean = X.mean()  # <<< pcalab: One mean is used for all columns"
    )
    assert grade_files(ann).score == 90
    notebook = nbformat.reads(team.decode(), 4)
    nbformat.validate(notebook)
    assert (
        "90 of 100" in notebook.cells[0].source
        and "# <<< pcalab: One mean" in notebook.cells[2].source
    )
    assert b"90 of 100" in zipfile.ZipFile(io.BytesIO(cy)).read("feedback.html")
    assert "cut off or damaged" in nbformat.reads(di.decode(), 4).cells[0].source


TEAMS = {
    "Team A_12_assignsubmission_file/a.py": PLAIN,
    "Team B_11_assignsubmission_file_a.py": WRONG,
}


@slow
def test_moodle_gets_its_own_directory_names_back(tmp_path):
    files, output = grade_download(tmp_path, TEAMS)
    assert {name: b"100 of 100" in page for name, page in files.items()} == {
        "Team A_12_assignsubmission_file/feedback.html": True,
        "Team B_11_assignsubmission_file/feedback.html": False,
    }
    assert "Upload the marks first" in output


@slow
def test_a_team_gets_no_feedback_that_one_members_mark_would_contradict(tmp_path):
    rows = ["Identifier,Full name,Group,Grade,Maximum Grade", "Participant 11,Al,Team A,,10"]
    rows += ["Participant 12,Bo,Team B,,10", "Participant 13,Cy,Team A,7,10"]
    sheet = write_files(tmp_path, {"w.csv": "\n".join(rows)}) / "w.csv"
    files, _ = grade_download(tmp_path, TEAMS, "--gradebook", sheet)
    assert list(files) == ["Team B_11_assignsubmission_file/feedback.html"]


@slow
def test_brightspace_gets_its_own_directory_names_back(tmp_path):
    directories = ["21-500 - Bo Li - Mar 5, 2027 105 PM", "22-500 - Ann Ax - 5 March 2027 945 AM"]
    files, _ = grade_download(
        tmp_path, {f"{directories[0]}/hw/a.py": PLAIN, f"{directories[1]} - a.py": WRONG}
    )
    assert sorted(files) == [f"{directory}/feedback.html" for directory in directories]
