"""The rubric, the results directories and the handout of every release still open."""

import re

import pytest
from helpers import (
    CONFIG,
    PLAIN,
    get_cause_ids,
    grade_files,
    read_rows,
    run_cli,
    run_grade,
    slow,
    write_file,
    write_files,
)

from pcalab.grading.rubric import read_rubric


def test_a_stored_rubric_has_the_same_meaning(stored):
    rubric = read_rubric(stored / "rubric.toml")
    weights = CONFIG.points | {"mean": 2.5, "inverse-transform": 5}
    scale = rubric.max_score / sum(weights.values())
    assert rubric.points == pytest.approx({i: w * scale for i, w in weights.items()}, abs=0.01)
    assert (rubric.limits.seconds, rubric.follow_through) == (3, True)
    for path in stored.glob("stamped.py"):  # format 1 has no stamp
        assert "add --rubric" in run_cli("check", path)[1]
        assert "release" not in run_cli("check", path, "--rubric", stored / "rubric.toml")[1]


@pytest.mark.parametrize("name", ["my_pca.py", "pca.ipynb"])
def test_a_stored_handout_earns_0_and_when_solved_100(name, stored):
    text = (stored / name).read_text("utf-8")
    assert get_cause_ids(grade_files({name: text})) == ["blank"]
    for line in re.findall(r"(?m)^        ([\w., ]+ = .*)$", PLAIN)[3:]:
        text = text.replace(line.partition("=")[0] + "= ...", line, 1)
    assert grade_files({name: text}).score == 100


@slow
def test_a_stored_results_directory_knows_its_own_marks(stored):
    uploaded = read_rows(stored / "results", "gradebook.csv", "ID")["8"]["PCA (1)"]
    write_files(stored, {"class/bo_8_101_my_pca.py": PLAIN})
    text = f"Student,ID,PCA (1)\nPoints Possible,,10\nAna,7,9.00\nBo,8,{uploaded}\n"
    options = "--gradebook", write_file(stored / "export.csv", text)
    assert run_grade(stored / "class", "--out", stored / "results", *options)[0] == 0
    # Bo's mark was pcalab's own, and Ana's 9.00 a TA's.
    assert read_rows(stored / "results", "gradebook.csv", "ID") == {
        "8": {"Student": "Bo", "ID": "8", "PCA (1)": "10.00"}
    }


@slow
def test_a_stored_results_directory_keeps_its_own_points(stored):
    arguments = stored / "class", "--out", stored / "own_points"
    output = run_grade(*arguments)[1]
    assert "add --rubric" in output or "marked with rubric.toml" in output
    assert run_grade(*arguments, "--rubric", stored / "rubric.toml")[0] == 0


@slow
@pytest.mark.parametrize("stored", ["4.0.0"], indirect=True)
def test_a_stored_results_directory_keeps_its_overrides(stored):
    assert run_grade(stored / "class", "--out", stored / "overridden")[0] == 0
    row = read_rows(stored / "overridden")["8"]
    assert (row["score"], row["override_reason"]) == ("70", "One day late")
