"""A student's `pytest`, in the unpacked student.zip."""

import os
import re
import sys

import pytest
from helpers import (
    PLAIN,
    SKELETON,
    SUBMISSIONS,
    edit_steps,
    grade_files,
    install_packages,
    run_process,
    run_successfully,
    slow,
    write_files,
)

pytestmark = [slow, pytest.mark.xdist_group("release")]
NOT_CENTERED = edit_steps(svd="print('shape', X.shape) ; U, s, Vt = np.linalg.svd(X, False)")


@pytest.fixture
def run_pytest(handout):
    def run_on_class(code, *options, **keywords):
        write_files(handout, {"my_pca.py": code})
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST")}
        command = sys.executable, "-m", "pytest", *options
        return run_process(*command, cwd=handout, env=environment, **keywords).stdout

    return run_on_class


def test_the_skeleton_fails_every_check_and_the_solution_none(run_pytest):
    output = run_pytest(SKELETON)
    assert ("12 failed" in output, output.count("[blank]")) == (True, 1)
    assert "12 passed" in run_pytest(PLAIN)


def test_the_summary_quotes_the_first_fault_and_predicts_no_score(run_pytest):
    summary = run_pytest(NOT_CENTERED).partition("the first thing to fix")[2]
    assert "[fit-not-centered]" in summary and "14  U, s, Vt = np.linalg.svd(X, False)" in summary
    assert not re.search(r"of 100|\bpoints? (lost|off)", summary)


def test_selection_and_printing_work_as_in_any_project(run_pytest):
    output = run_pytest(NOT_CENTERED, "-s", "-k", "orthonormal")
    assert "1 passed, 11 deselected" in output and "shape (37, 8)" in output
    assert "1 failed" in run_pytest(NOT_CENTERED, "-x")


def test_a_traceback_reaches_the_students_line(run_pytest):
    assert "my_pca.py:11: in fit" in run_pytest(edit_steps(mean="self.mean = X.mean(2)"), "-x")


@pytest.mark.parametrize(("line", "options"), [("breakpoint()", []), ("1 / 0", ["--pdb"])])
def test_the_debugger_sees_the_students_variables(line, options, run_pytest):
    code = edit_steps(center=f"X_centered = X - self.mean ; {line}")
    assert "(37, 8)" in run_pytest(code, *options, input="p X_centered.shape\nq\n")


def test_a_students_own_tests_run_beside_the_checks(run_pytest, handout):
    text = "def test_mine(pca, case):\n    pca.fit(case.X_train)\n\ndef test_mean():\n    pass\n"
    write_files(handout, {"test_mine.py": text})
    assert "14 passed" in run_pytest(PLAIN)


def test_an_endless_loop_ends_with_a_message(run_pytest):
    assert "[timeout]" in run_pytest(edit_steps(svd="while True: pass"))


def test_a_file_that_does_not_parse_is_diagnosed(run_pytest):
    code = (SUBMISSIONS / "python" / "unclosed_in_optional_method.py").read_text()
    assert "[syntax-error]" in run_pytest(code)


@pytest.mark.parametrize("name", ["right/covariance_eig_complex.py", "wrong/two_mistakes.py"])
def test_the_same_checks_pass_as_in_the_grader(name, run_pytest):
    code = (SUBMISSIONS / name).read_text()
    passed_names = set(re.findall(r"PASSED \S+::test_(\w+)", run_pytest(code, "-rp")))
    checks = grade_files(code).scored_checks
    assert passed_names == {c.id.replace("-", "_") for c in checks if c.public.status == "passed"}


def test_the_handouts_example_prints_the_documented_values(handout):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (handout / "README.md").read_text("utf-8"))
    write_files(handout, {"my_pca.py": PLAIN, "try_it.py": "".join(blocks)})
    output = run_successfully(sys.executable, "try_it.py", cwd=handout)
    assert "(4,) (2, 4) (150, 2)" in output
    assert (output.count("2.684"), output.count("0.319")) == (2, 2)


def test_the_short_list_of_requirements_is_enough(handout):
    scripts = install_packages(handout / "venv", "-r", handout / "requirements-script.txt")
    write_files(handout, {"my_pca.py": NOT_CENTERED})
    assert "[fit-not-centered]" in run_process(scripts / "pytest", cwd=handout).stdout
