"""`pcalab check` and `pcalab --version`."""

import json
import sys

import pytest
from helpers import SAMPLES, run_cli, run_pcalab, run_process, write_file

from pcalab import __version__
from pcalab.grading.rubric import Rubric
from pcalab.release.generate import generate_solution


def test_version_is_printed():
    assert run_pcalab("--version").stdout == f"pcalab {__version__}\n"


@pytest.mark.parametrize(
    ("name", "status"), [("right_svd.py", 0), ("svd_of_raw_data.py", 1), ("absent.py", 2)]
)
def test_exit_status_follows_the_score(name, status):
    assert run_pcalab("check", SAMPLES / name).returncode == status


def test_json_and_text_give_the_same_table():
    path = SAMPLES / "svd_of_raw_data.py"
    result = json.loads(run_cli("check", path, "--json")[1])
    text = " ".join(run_cli("check", path)[1].split())
    assert (result["status"], result["score"], result["max_score"]) == ("graded", 80, 100)
    assert sum(check["score"] for check in result["checks"]) == 80
    assert result["diagnoses"][0]["lines"] == result["receipt"][0]["lines"] == [13]
    assert " ".join(result["diagnoses"][0]["message"].split()) in text
    for check in result["checks"][:12]:
        assert f"{check['score']:g} of {check['max_score']:g} {check['reason']}" in text


@pytest.mark.parametrize(
    "text",
    ["follow_through = false", "total = 20", "seed = 4", "[limits]\nseconds = 5"],
)
def test_a_forgotten_rubric_is_refused(text, tmp_path):
    path = write_file(tmp_path / "a.py", generate_solution(Rubric("r", text)))
    status, output = run_cli("check", path)
    assert (status, "add --rubric" in output) == (2, True)
    status, output = run_cli("check", path, "--rubric", write_file(tmp_path / "r.toml", text))
    assert (status, "rubric" in output) == (0, False)


def test_a_rubric_that_differs_from_the_stamp_is_reported(tmp_path):
    path = write_file(tmp_path / "a.py", generate_solution(Rubric("r", "[limits]\nseconds = 5")))
    rubric = write_file(tmp_path / "r.toml", "[limits]\nseconds = 3")
    assert "whose rubric is not r.toml" in run_cli("check", path, "--rubric", rubric)[1]


def test_python_without_asserts_gives_no_score():
    process = run_process(sys.executable, "-O", "-m", "pcalab", "check", SAMPLES / "right_svd.py")
    assert (process.returncode, "without -O" in process.stderr) == (2, True)
