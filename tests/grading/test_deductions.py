"""What a blank, an attempt and a typo cost, in any combination and under any rubric."""

from dataclasses import replace
from functools import cache

import pytest
from helpers import (
    CONFIG,
    K,
    create_config,
    create_param,
    edit_steps,
    get_cause_ids,
    get_line_numbers,
    get_lost_check_ids,
    get_quoted_code,
    grade_files,
    slow,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from pcalab.grading.rubric import Rubric
from pcalab.release.generate import generate_solution
from pcalab.reporting.json_report import to_json

BLANK, PLACEHOLDER, MISCONCEPTION, SYNTAX_ERROR, TYPO = range(5)
WRONG = {
    "mean": ["self.mean = ...", "self.mean = np.zeros(X.shape[1])", "self.mean = X.std(0)", "self.mean = X.mean(0", "self.mean = X.mena(0)"],
    "center": ["X_centered = ...", "X_centered = np.ones_like(X)", "X_centered = X + self.mean", "X_centered = X -", "X_centered = X - mean"],
    "svd": ["U, s, Vt = ...", "U, s, Vt = 0, 0, np.eye(X.shape[1])", "U, s, Vt = np.linalg.svd(X, False)", "U, s, Vt = np.linalg.svd(X))", "U, s, Vt = np.linalg.svd(X_centred, false)"],
    "select": ["self.components = ...", f"self.components = np.eye(X.shape[1])[:{K}]", f"self.components = 3 * Vt[:{K}]", f"self.components = Vt[:{K}", f"components = Vt[:{K}]"],
    "recenter": ["X_centered = ...", "X_centered = np.zeros(X.shape)", "X_centered = X - X.mean(0)", "X_centered = X -", "X_centered = X - self.means"],
    "project": ["X_projected = ...", f"X_projected = X[:, :{K}] * 1.0", "X_projected = X_centered @ self.components", "X_projected = X_centered @ self.components.T)", "X_projected = X_centered @ components.T"],
}  # fmt: skip
# The score for no attempt at each step. See docs/marking.md.
SCORES = {"mean": 82, "center": 72, "svd": 58, "select": 72, "recenter": 82, "project": 72}
KINDS = st.fixed_dictionaries({}, optional=dict.fromkeys(WRONG, st.sampled_from(range(5))))
STEPS = st.sampled_from(list(WRONG))
CONFIGS = {
    "default": CONFIG,
    "one heavy check": create_config(agrees_with_sklearn=300),
    "light checks made heavy": create_config(orthonormal=50, scores_shape=30),
    "heavy names": create_config(names=40),
    "some without points": create_config(agrees_with_sklearn=0, mean=0, names=0),
}


@cache
def grade_items(items, config_name):
    code = edit_steps(**{step: WRONG[step][kind] for step, kind in items})
    return grade_files(code, CONFIGS[config_name])


def grade_kinds(kinds, config_name="default"):
    return grade_items(tuple(sorted(kinds.items())), config_name)


@pytest.mark.parametrize("kind", [BLANK, PLACEHOLDER])
@pytest.mark.parametrize("step", WRONG)
def test_no_attempt_has_its_documented_score(step, kind):
    assert grade_kinds({step: kind}).score == SCORES[step]


@pytest.mark.parametrize("config_name", [create_param(name, name != "default") for name in CONFIGS])
@pytest.mark.parametrize("step", WRONG)
def test_a_typo_costs_at_most_an_attempt_which_costs_at_most_a_blank(step, config_name):
    scores = [grade_kinds({step: kind}, config_name).score for kind in range(5)]
    assert scores[BLANK] == min(scores)
    assert scores[MISCONCEPTION] <= scores[TYPO] < sum(CONFIGS[config_name].points.values())


@slow
@settings(max_examples=60)
@given(KINDS, STEPS, st.sampled_from([*range(1, 5), None]), st.sampled_from(list(CONFIGS)))
def test_filling_a_blank_never_lowers_the_score(kinds, step, new_kind, config_name):
    filled = {name: kind for name, kind in (kinds | {step: new_kind}).items() if kind is not None}
    blank_score = grade_kinds(kinds | {step: BLANK}, config_name).score
    assert grade_kinds(filled, config_name).score >= blank_score


@slow
@settings(max_examples=40)
@given(KINDS, STEPS)
def test_correcting_a_line_never_lowers_the_score(kinds, step):
    kinds = {step: MISCONCEPTION} | kinds
    corrected = {name: kind for name, kind in kinds.items() if name != step}
    assert grade_kinds(corrected).score >= grade_kinds(kinds).score


@settings(max_examples=25)
@given(KINDS.filter(lambda kinds: list(kinds.values()).count(BLANK) < 6))
def test_exactly_the_wrong_lines_are_quoted_and_the_rows_add_up(kinds):
    result = grade_kinds(kinds)
    quoted_code = list(dict.fromkeys(get_quoted_code(result)))  # one line may have two typos
    assert quoted_code == [WRONG[step][kinds[step]] for step in WRONG if step in kinds]
    fields = to_json(result)
    assert 100 - sum(row["points"] for row in fields["receipt"]) == fields["score"]
    assert sum(check["score"] for check in fields["checks"]) == fields["score"]


def test_all_typos_together_cost_names_once():
    result = grade_kinds(dict.fromkeys(WRONG, TYPO))
    assert (result.score, get_lost_check_ids(result)) == (96, {"names"})


def test_a_typo_in_a_wrong_line_is_reported_as_pythons_error():
    result = grade_files(edit_steps(center="X_centered = X + mean"))
    assert (result.score, get_cause_ids(result)) == (80, ["exception"])
    assert "name 'mean' is not defined" in result.diagnoses[0].observation


def test_a_check_that_could_not_run_names_the_blocking_line():
    result = grade_files(edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered @ X_centered)"))
    reasons = [check.verdict.reason for check in result.scored_checks]
    assert all(reason.startswith("Not checked, blocked by line 13") for reason in reasons)


@pytest.mark.parametrize("config_name", CONFIGS)
def test_a_placeholder_in_every_step_earns_0(config_name):
    assert grade_kinds(dict.fromkeys(WRONG, PLACEHOLDER), config_name).score == 0


def test_a_heavy_check_is_lost_in_full():
    assert grade_kinds({"svd": MISCONCEPTION}, "one heavy check").score == 80  # of 380


@pytest.mark.parametrize(
    ("old", "new", "lost_points"),
    [
        ("(s**2 / np.sum(s**2))[: self.n_components]", "...", 10),
        ("s**2", "s", 10),
        ("(s**2 /", "(S**2 /", 4),
    ],
)
def test_an_optional_method_is_scored_like_a_step(old, new, lost_points):
    rubric = Rubric("r", "[points]\nexplained-variance-ratio = 10")
    result = grade_files(generate_solution(rubric).replace(old, new), rubric.config)
    assert result.max_score - result.score == lost_points
    assert list(map(len, get_line_numbers(result))) == [1]


@pytest.mark.parametrize("step", WRONG)
def test_without_follow_through_every_failing_check_is_lost(step):
    default_result = grade_kinds({step: MISCONCEPTION})
    code = edit_steps(**{step: WRONG[step][MISCONCEPTION]})
    result = grade_files(code, replace(CONFIG, follow_through=False))
    passed_points = sum(c.max_score for c in result.checks if c.verdict.status == "passed")
    assert result.diagnoses == default_result.diagnoses
    assert result.score == passed_points <= default_result.score


def test_a_fault_that_only_long_data_shows_is_found_behind_a_later_one():
    svd = "U, s, Vt = np.linalg.svd(X_centered[:500])"
    result = grade_files(edit_steps(svd=svd, select="self.components = Vt"))
    assert get_line_numbers(result) == [[13], [14]]


def test_supplied_values_cannot_be_replayed():
    code = edit_steps(
        "import builtins\nSAVED = vars(builtins).setdefault('saved', {})",
        svd="U, s, Vt = 0, 0, SAVED.get(X.tobytes(), np.eye(X.shape[1]))",
        select=f"SAVED[X.tobytes()] = Vt ; self.components = Vt[:{K}]",
    )
    assert grade_files(code).score <= 60
