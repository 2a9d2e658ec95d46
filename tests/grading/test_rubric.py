"""The rubric file."""

import numpy as np
import pytest
from helpers import CONFIG, PLAIN, edit_steps, grade_files, write_file
from hypothesis import given
from hypothesis import strategies as st

from pcalab.errors import UsageError
from pcalab.execution.remote_checks import CHECKS
from pcalab.grading.rubric import Rubric, read_rubric
from pcalab.reporting.json_report import to_json


def test_a_rubric_changes_only_what_it_names(tmp_path):
    text = "\ufeffseed = 5\r\n[points]\r\nmean =\xa02.5  # café\r\ninverse-transform = 5\r\n"
    config = read_rubric(write_file(tmp_path / "r.toml", text)).config
    result = grade_files(PLAIN, config)
    assert (result.score, result.max_score) == (92.5, 97.5)
    first_cases = config.hidden_cases.typical[0], CONFIG.hidden_cases.typical[0]
    assert not np.array_equal(first_cases[0].X_train, first_cases[1].X_train)


@given(st.integers(1, 100_000), st.integers(1, 400))
def test_points_are_rounded_once_and_keep_their_total(hundredths, names):
    points = Rubric("r", f"total = {hundredths / 100}\n[points]\nnames = {names / 10}").points
    assert sum(points.values()) == pytest.approx(hundredths / 100, abs=1e-9)
    assert list(map(bool, points.values())) == list(map(bool, CONFIG.points.values()))
    assert hundredths < 2000 or all(round(value, 2) == value for value in points.values())


def test_a_scaled_score_has_two_decimals_everywhere():
    config = Rubric("r", "total = 20\n[points]\nnames = 21").config
    result = to_json(grade_files(edit_steps(center="X_centered = X", returns="return X"), config))
    assert result["score"] == 14.87 == round(sum(check["score"] for check in result["checks"]), 9)
    assert [row["points"] for row in result["receipt"]] == [3.42, 1.71]


@pytest.mark.parametrize("total", [20, 7, 33.3])
def test_total_scales_the_points(total):
    config = Rubric("r", f"total = {total}\n[points]\nnames = 7").config
    assert config.points["mean"] == pytest.approx(10 * total / 103, abs=0.01)
    result = grade_files(PLAIN, config)
    assert result.score == result.max_score == total


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("sede = 1", "'sede'; use seed"),
        ("[points]\nmeen = 1", "'points.meen'; use mean"),
        ("[points]\nmean = -1", "'points.mean'"),
        ("[points]\nmean = nan", "'points.mean'"),
        ("[points]\nmean = true", "'points.mean'"),
        ("seed = 1.5", "'seed'"),
        ("points = 3", "'points' must be a table"),
        ("[limits]\nseconds = '2'", "'limits.seconds'"),
        ("follow_through = 'no'", "'follow_through' must be true or false"),
        ("total = 0", "'total'"),
        ("[handout]\ntitle = 3", "'handout.title' must be text"),
        ("seed =", "line 1|end of document"),
        ("[points]\n" + "".join(f"{check_id} = 0\n" for check_id in CONFIG.points), "worth 0"),
    ],
)
def test_an_invalid_value_is_named(text, pattern, tmp_path):
    with pytest.raises(UsageError, match=pattern):
        read_rubric(write_file(tmp_path / "r.toml", text))


def test_the_default_rubric_lists_the_checks_in_order():
    assert list(CONFIG.points) == list(CHECKS)


def test_the_handouts_text_leaves_no_stamp():
    assert Rubric("r", "[handout]\ntitle = 'Lab 4'\n[points]\nmean = 10.0").scores_like_default
