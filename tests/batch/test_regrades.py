"""Grading again with a gradebook: what is uploaded, and who gets feedback."""

import pytest
from helpers import (
    edit_steps,
    read_archive,
    read_outputs,
    read_rows,
    run_grade,
    slow,
    write_file,
    write_files,
)

pytestmark = slow
WRONG = edit_steps(mean="self.mean = X.mean()")
FILES = {"ann_1_101_a.py": WRONG, "bo_LATE_2_102_a.py": WRONG, "cy_3_103_a.py": ""}


@pytest.fixture
def regrade(tmp_path):
    def grade_with_export(ann="", bo="", mean=10, options=()):
        """The export holds the marks `ann` and `bo`. Returns the uploaded marks and the summary."""
        export = f"Student,ID,PCA (1)\nPoints Possible,,20\nAnn,1,{ann}\nBo,2,{bo}\nCy,3,\n"
        rubric = f"[points]\nmean = {mean}\nagrees-with-sklearn = {30 - mean}"
        options += "--gradebook", write_file(tmp_path / "export.csv", export)
        options += "--rubric", write_file(tmp_path / "r.toml", rubric)
        _, output = run_grade(tmp_path / "class", "--out", tmp_path / "out", *options)
        rows = read_rows(tmp_path / "out", "gradebook.csv", "Student")
        return {name: float(row["PCA (1)"]) for name, row in rows.items()}, output

    write_files(tmp_path / "class", FILES)
    return grade_with_export


def read_feedback(tmp_path):
    members = read_archive(tmp_path / "out" / "feedback.zip")
    return {name.partition("_")[0]: data.decode() for name, data in members.items()}


def test_returned_feedback_is_on_the_gradebooks_scale_alone(regrade, tmp_path):
    assert regrade()[0] == {"Ann": 18, "Bo": 18}
    page = (tmp_path / "out" / "feedback" / "ann-1.html").read_text("utf-8")
    for text in (read_feedback(tmp_path)["ann"], page):
        assert ("18 of 20" in text, "0 of 2" in text, "of 100" in text) == (True, True, False)


def test_feedback_goes_only_with_a_new_mark_or_to_the_unmarked(regrade, tmp_path):
    regrade()
    assert regrade(ann=17, bo=18)[0] == {}  # a TA's mark, and one that is already there
    assert list(read_feedback(tmp_path)) == ["cy"]


def test_new_feedback_is_returned_although_the_mark_is_the_same(regrade, tmp_path):
    regrade()
    write_files(tmp_path / "class", {"ann_1_101_a.py": edit_steps(mean="self.mean = X.mean(1)")})
    for _ in range(2):  # also if the first archive was never uploaded
        assert regrade(ann=18, bo=18)[0] == {}
        assert "wrong axis" in read_feedback(tmp_path)["ann"]
        assert "bo" not in read_feedback(tmp_path)


def test_each_change_is_listed_and_late_work_is_counted(regrade, tmp_path):
    assert "Marks that change" not in regrade()[1]
    _, output = regrade(ann=18, bo=17, mean=20)
    assert "Marks that change (1):\n  Ann (1): from 18 to 16 of 20\n" in output
    report = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "from 18 to 16 of 20" in report and "1 late" in report and "1 late" in output


def test_an_old_export_still_restores_an_old_mark(regrade):
    assert regrade(mean=25)[0]["Ann"] == 15
    assert regrade(ann=15, bo=15, mean=20)[0]["Ann"] == 16
    assert regrade(ann=15, bo=15, mean=25)[0]["Ann"] == 15
    assert regrade(ann="15.00", bo="15.00", mean=25)[0] == {}  # a new export


def test_a_penalty_that_equals_an_earlier_mark_is_kept(regrade):
    regrade(mean=20)
    assert regrade(ann=16, bo=16)[0] == {"Ann": 18, "Bo": 18}
    for export in [(16, 18), (16, 18), (16, 16), ("", "")]:  # a new export, and then old ones
        uploads, output = regrade(*export)
        assert "Ann" not in uploads
        assert "Ann (1): has the mark 16, where pcalab last wrote 18" in output
    assert regrade(16, 18, options=("--replace-marks",))[0]["Ann"] == 18


def test_without_the_gradebook_the_uploads_are_kept_if_nothing_changed(regrade, tmp_path):
    regrade()
    before = read_outputs(tmp_path / "out")
    assert "are kept" in run_grade(tmp_path / "class", "--out", tmp_path / "out")[1]
    for name in ("gradebook.csv", "feedback.zip"):
        assert read_outputs(tmp_path / "out")[name] == before[name]


def test_without_the_gradebook_feedback_follows_a_changed_file(regrade, tmp_path):
    regrade()
    write_files(tmp_path / "class", {"ann_1_101_a.py": edit_steps(mean="self.mean = X.mean(1)")})
    assert "out of date" in run_grade(tmp_path / "class", "--out", tmp_path / "out")[1]
    assert "wrong axis" in read_feedback(tmp_path)["ann"]
    assert not (tmp_path / "out" / "gradebook.csv").exists()
