"""`otter check` with the handout's tests, and `otter run` with otter.zip."""

import json
import sys

import pytest
import yaml
from helpers import (
    SUBMISSIONS,
    edit_steps,
    grade_files,
    read_archive,
    run_successfully,
    slow,
    write_file,
    write_files,
)

pytestmark = [slow, pytest.mark.xdist_group("release")]


def run_otter(*arguments, directory):
    return run_successfully(sys.executable, "-m", "otter", *arguments, cwd=directory)


def test_otter_check_calls_the_same_checks(handout):
    write_files(handout, {"my_pca.py": edit_steps(recenter="X_centered = X - X.mean(0)")})
    output = run_otter("check", "my_pca.py", directory=handout)
    assert ("fit results: All test cases passed" in output, "[batch-mean]" in output) == (
        True,
        True,
    )


@pytest.mark.parametrize("name", ["wrong/two_mistakes.py", "messy/old_attempt_below.ipynb"])
def test_otter_run_gives_the_score_of_check(name, release, tmp_path):
    path = write_file(tmp_path / name.partition("/")[2], (SUBMISSIONS / name).read_bytes())
    run_otter("run", path, "-a", release / "otter.zip", directory=tmp_path)
    tests = json.loads((tmp_path / "results.json").read_text("utf-8"))["tests"]
    expected = grade_files({path.name: path.read_bytes()}).score
    assert sum(test.get("score", 0) for test in tests) == pytest.approx(expected)


def test_otters_environment_has_python_315(release):
    members = read_archive(release / "otter.zip")
    assert "python=3.15" in yaml.safe_load(members["environment.yml"])["dependencies"]
    assert b"nb_conda_kernels" not in members["setup.sh"] + members["environment.yml"]
