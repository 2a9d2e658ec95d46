"""`pcalab grade` from end to end."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
from helpers import (
    CONFIG,
    PLAIN,
    POLICY,
    SAMPLES,
    SUBMISSIONS,
    create_archive,
    edit_steps,
    on_linux,
    read_outputs,
    read_rows,
    run_grade,
    slow,
    write_file,
    write_files,
)

from pcalab.batch import process_pool as pool
from pcalab.batch.output_directory import open_output_directory
from pcalab.grading.pipeline import grade_path
from pcalab.grading.rubric import Rubric
from pcalab.release.generate import generate_solution

OWN_POINTS = "[points]\nnames = 14"


def grade_into(source, out, *options):
    return run_grade(source, "--out", out, *options)


@slow
def test_a_class_gets_the_scores_of_check(tmp_path):
    samples = sorted(SUBMISSIONS.glob("[!r]*/*"))[::2]
    chosen = dict(enumerate(samples, 1000))
    files = {f"s{id_}_{id_}_{id_}00_{path.name}": path.read_bytes() for id_, path in chosen.items()}
    write_files(tmp_path, {"submissions.zip": create_archive(files)})
    assert grade_into(tmp_path / "submissions.zip", tmp_path / "out")[0] == 0
    expected_results = {path: grade_path(path, CONFIG, POLICY) for path in samples}
    rows = read_rows(tmp_path / "out")
    assert len(rows) == len(list((tmp_path / "out" / "feedback").iterdir())) == len(samples)
    for id_, path in chosen.items():
        expected, row = expected_results[path], rows[str(id_)]
        score = f"{expected.score:g}" if expected.status == "graded" else ""
        assert (row["status"], row["score"]) == (expected.status, score), path


@slow
def test_running_again_is_the_whole_regrade(tmp_path):
    source, out = shutil.copytree(SAMPLES, tmp_path / "class"), tmp_path / "class" / "out"
    (source / "wraps_sklearn.py").unlink()  # slow to import
    grade_into(source, out)
    write_files(out, {"feedback/mine.html": "kept"})
    first = read_outputs(out)
    grade_into(source, out)
    assert read_outputs(out) == first
    (source / "right_svd.py").unlink()
    write_files(tmp_path, {"r.toml": OWN_POINTS})
    grade_into(source, out, "--rubric", tmp_path / "r.toml")
    assert set(first) - set(read_outputs(out)) == {"feedback/right_svd.html"}
    assert read_rows(out)["right_eigh"]["score"] == "110"


@slow
def test_nothing_of_the_instructors_is_overwritten(tmp_path):
    export = "Student,ID,PCA (1)\nPoints Possible,,10\nAna,7,\n"
    write_files(
        tmp_path, {"class/ana_7_100_a.py": PLAIN, "book.csv": export, "other/report.html": "mine"}
    )
    source, out = tmp_path / "class", tmp_path / "out"
    assert grade_into(source, out, "--gradebook", tmp_path / "book.csv")[0] == 0
    assert (out / "gradebook.csv").read_text().endswith("Ana,7,10.00\n")
    write_files(out, {"grades.csv": "edited"})
    before = read_outputs(tmp_path)
    assert "edited since" in grade_into(source, out)[1]
    assert "not written by pcalab" in grade_into(source, tmp_path / "other")[1]
    assert "another folder" in grade_into(source, source)[1]
    assert read_outputs(tmp_path) == before
    (out / "grades.csv").unlink()
    write_files(out, {"gradebook.csv": export})
    assert "is an input" in grade_into(source, out, "--gradebook", out / "gradebook.csv")[1]


@slow
@on_linux
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_leaves_the_old_results_and_no_process(signal_name, tmp_path):
    source, out = write_files(tmp_path / "class", {"ana.py": PLAIN}), tmp_path / "out"
    grade_into(source, out)
    before = read_outputs(out)
    write_files(source, {f"loop{n}.py": edit_steps(svd="while True: pass") for n in range(4)})
    command = [sys.executable, "-m", "pcalab", "grade", source, "--out", out, "--unconfined"]
    # A shell's background job ignores SIGINT, and its children would too.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=restore_sigint) as running:
        main = psutil.Process(running.pid)
        while len(main.children(recursive=True)) < 3 * min(
            pool.count_processes(), 4
        ):  # each has a worker
            assert running.poll() is None
            time.sleep(0.05)
        time.sleep(0.5)
        descendants = main.children(recursive=True)
        running.send_signal(getattr(signal, signal_name))
        assert b"Traceback" not in running.stderr.read()
    for process in psutil.wait_procs(descendants, timeout=5)[1]:
        with suppress(psutil.NoSuchProcess):
            assert process.status() == psutil.STATUS_ZOMBIE
    assert read_outputs(out) == before


@slow
@on_linux
@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: os._exit(1)])
def test_a_grader_fault_stops_nobody_else(fault, tmp_path, monkeypatch):
    submission_type = pool.Submission
    monkeypatch.setattr(
        pool,
        "Submission",
        lambda files: fault() if "c.py" in files.contents else submission_type(files),
    )
    source = write_files(tmp_path / "class", {f"{name}.py": PLAIN for name in "abcdefg"})
    assert grade_into(source, tmp_path / "out")[0] == 2
    rows = read_rows(tmp_path / "out")
    assert (rows["c"]["status"], rows.pop("c")["score"]) == ("grader-error", "")
    assert [row["score"] for row in rows.values()] == ["100"] * 6


@slow
@on_linux
def test_an_unreadable_directory_stops_nobody_else(tmp_path, monkeypatch):
    def scan_directory(path, real=os.scandir):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    source = write_files(
        tmp_path / "class", {"ana/a.py": PLAIN, "ana/locked/b.py": "", "locked/a.py": PLAIN}
    )
    monkeypatch.setattr(os, "scandir", scan_directory)
    assert grade_into(source, tmp_path / "out")[0] == 0
    rows = read_rows(tmp_path / "out")
    assert (rows["ana"]["score"], rows["locked"]["causes"]) == ("100", "unreadable")


@slow
def test_a_directory_remembers_its_rubric(tmp_path):
    source, out = write_files(tmp_path / "class", {"ana.py": PLAIN}), tmp_path / "out"
    grade_into(source, out, "--rubric", write_files(tmp_path, {"r.toml": OWN_POINTS}) / "r.toml")
    (tmp_path / "r.toml").unlink()
    assert "marked with r.toml" in grade_into(source, out)[1]
    assert read_rows(out)["ana"]["score"] == "110"
    assert "r.toml" in (out / "report.html").read_text("utf-8")


@slow
def test_an_edited_rubric_is_not_passed_over_under_its_own_name(tmp_path):
    source, out = write_files(tmp_path / "class", {"ana.py": PLAIN}), tmp_path / "out"
    grade_into(source, out, "--rubric", write_files(tmp_path, {"r.toml": OWN_POINTS}) / "r.toml")
    write_files(tmp_path, {"r.toml": "total = 20"})
    status, output = grade_into(source, out)
    assert (status, f"add --rubric {tmp_path / 'r.toml'}" in output) == (2, True)
    output = grade_into(source, out, "--rubric", tmp_path / "r.toml")[1]
    assert "ana: from 110 of 110 to 20 of 20" in output


@slow
def test_a_release_with_its_own_points_is_not_marked_with_the_default_ones(tmp_path):
    source = write_files(tmp_path / "class", {"ana.py": generate_solution(Rubric("r", OWN_POINTS))})
    status, output = grade_into(source, tmp_path / "out")
    assert (status, "add --rubric" in output) == (2, True)
    assert not (tmp_path / "out" / "grades.csv").exists()


@slow
def test_a_late_batch_drops_nobody(tmp_path):
    first = write_files(
        tmp_path / "first", {"ana.py": PLAIN, "bo.py": edit_steps(returns="return X")}
    )
    late, out = write_files(tmp_path / "late", {"bo.py": PLAIN, "cy.py": PLAIN}), tmp_path / "out"
    grade_into(first, out)
    before = read_outputs(out)
    status, output = grade_into(late, out)
    assert (status, read_outputs(out)) == (2, before)
    assert f"pcalab grade {first} {late} --out {out}" in output
    run_grade(first, late, "--out", out)
    assert {id_: row["score"] for id_, row in read_rows(out).items()} == dict.fromkeys(
        ["ana", "bo", "cy"], "100"
    )


@slow
def test_only_one_run_at_a_time_writes_to_a_directory(tmp_path):
    source, out = write_files(tmp_path / "class", {"ana.py": PLAIN}), tmp_path / "out"
    with open_output_directory(out, []):
        assert "another pcalab grade" in grade_into(source, out)[1]
    assert grade_into(source, out)[0] == 0


@slow
def test_an_open_file_stops_the_run_before_anything_is_replaced(tmp_path, monkeypatch):
    def replace_file(path, target, real=Path.replace):
        if Path(target).name == "grades.csv":  # as on Windows
            raise PermissionError(13, "in use")
        return real(path, target)

    source, out = write_files(tmp_path / "class", {"ana.py": PLAIN}), tmp_path / "out"
    grade_into(source, out)
    before = read_outputs(out)
    monkeypatch.setattr(Path, "replace", replace_file)
    assert "open in another program" in grade_into(write_files(source, {"ana.py": ""}), out)[1]
    assert read_outputs(out) == before


@slow
def test_a_few_stamps_of_another_release_are_reported(tmp_path):
    stamped = generate_solution(Rubric("r", "[limits]\nseconds = 5"))
    source = write_files(
        tmp_path / "class", {f"s{n}.py": PLAIN for n in range(10)} | {"ana.py": stamped}
    )
    for options in ([], ["--rubric", write_file(tmp_path / "r.toml", OWN_POINTS)]):
        output = grade_into(source, tmp_path / "out", *options)[1]
        assert "To review (1): ana" in output
        assert "1 submission(s) come from a release whose rubric differs" in output
        assert "whose rubric differs" in (tmp_path / "out" / "report.html").read_text("utf-8")
