"""Classes that do not follow the skeleton: a mistake is charged once, and at its own line."""

import ast
import csv

import pytest
from helpers import (
    PLAIN,
    ROOT,
    K,
    edit_steps,
    get_cause_ids,
    get_line_numbers,
    get_quoted_code,
    grade_files,
    slow,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from pcalab.execution.client import WorkerClient

STYLES = ROOT / "tests" / "styles"
with open(STYLES / "edits.tsv", encoding="utf-8") as file:
    EDITS = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


def replace_line(code, number, new):
    lines = code.split("\n")
    old = lines[number - 1]
    lines[number - 1] = old[: len(old) - len(old.lstrip())] + new
    return "\n".join(lines)


@pytest.mark.parametrize("path", sorted(STYLES.glob("*.py")), ids=lambda path: path.stem)
def test_each_style_earns_100(path):
    assert grade_files(path.read_text()).score == 100


@slow
@pytest.mark.parametrize(("file", "number", "new"), EDITS)
def test_one_wrong_line_is_shown(file, number, new):
    result = grade_files(replace_line((STYLES / file).read_text(), int(number), new))
    assert all(int(number) in numbers for numbers in get_line_numbers(result))
    assert 0 < result.score < 100


EIGH = "w, V = np.linalg.eigh(np.cov(X.T))"
WITH_COLUMNS = "X_projected = X_centered @ self.components"
# Each has one mistake, and lines that would fail if they received the reference value.
DEPENDENT_LINES = {
    "columns, unsorted": (edit_steps(svd=EIGH, select=f"self.components = V[:, :{K}]", project=WITH_COLUMNS), "wrong-order"),
    "columns, after an error": (edit_steps(svd=EIGH.replace("X.T", "X, 1"), select=f"self.components = V[:, :{K}]", project=WITH_COLUMNS), "exception"),
    "columns, used again in fit": (edit_steps(select=f"self.components = Vt[:{K}].T ; self.z = X_centered @ self.components", project=WITH_COLUMNS), "components-transposed"),
    "sorted only in transform": (edit_steps(svd=EIGH, select="self.components = V", project=f"{WITH_COLUMNS}[:, ::-1][:, :{K}]"), "wrong-order"),
    "a square of wrong directions": (edit_steps(svd=EIGH.replace("np.cov(X.T)", "X.T @ X"), select="self.components = V", project=WITH_COLUMNS), "mismatch"),
    "Vt is cut already": (edit_steps(svd=f"Vt = np.linalg.svd(X, False)[2][:{K}]", select="self.components = Vt"), "fit-not-centered"),
    "Vt comes from eigh, which raises": (edit_steps(svd="s, Vt = np.linalg.eigh(X_centered)", select=f"self.components = Vt[:, ::-1].T[:{K}]"), "exception"),
    "X_projected is turned later": (edit_steps(project="X_projected = self.components @ X.T", returns="return X_projected.T"), "transform-not-centered"),
    "Vt holds V": (edit_steps(svd=f"{EIGH} ; Vt = V", select="self.components = Vt[:, ::-1].T[:2]"), "ignores-k"),
    "a scale that transform shares": (edit_steps(center="self.sd = X.std(0) ; X_centered = (X - self.mean) / self.sd", recenter="X_centered = (X - self.mean) / self.sd"), "standardized"),
    "a mean under two names": (edit_steps(mean="mu = X.mean() ; self.mean = mu", center="X_centered = X - mu"), "mean-scalar"),
    "the notebook's X throughout": (edit_steps("X = np.ones((9, 3))").replace("fit(self, X)", "fit(self, data)"), "global-data"),
    "a generator": (edit_steps(returns="yield X_projected"), "mismatch"),
}  # fmt: skip


@pytest.mark.parametrize("name", DEPENDENT_LINES)
def test_a_line_that_depends_on_a_fault_is_not_reported(name):
    code, cause = DEPENDENT_LINES[name]
    result = grade_files(code)
    assert set(get_cause_ids(result)) == {cause}
    assert result.score >= 66


@pytest.mark.parametrize(
    "steps",
    [
        {"select": f"self.ready = True ; V = Vt[:{K}]", "project": "assert self.ready ; X_projected = X_centered @ self.V.T"},
        {"select": "self.parts = {0: Vt}", "project": "X_projected = X_centered @ self.parts[0].T"},
        {"svd": "self.C = np.cov(X.T)", "select": "self.w = np.linalg.eigvalsh(self.C)", "project": f"X_projected = X_centered @ np.linalg.svd(self.C)[0][:, :{K}]"},
    ],
)  # fmt: skip
def test_an_attribute_that_holds_no_directions_is_not_taken_for_the_components(steps):
    result = grade_files(edit_steps(**steps))
    assert (get_cause_ids(result)[0], result.score >= 66) == ("not-stored", True)


def test_lines_that_are_correct_as_written_are_not_reported():
    code = edit_steps(
        mean="X = X.T ; self.mean = X.mean(axis=1, keepdims=True)",
        select=f"self.components = U[:, :{K}].T",
        recenter="X_centered = (X.T - self.mean).T",
    )
    result = grade_files(code)
    assert (get_line_numbers(result), result.score) == ([[11, 12]], 90)


@pytest.mark.parametrize(
    "preamble", ["X = np.asarray(X, dtype=float)", "if X.ndim == 1: X = X[None]", "print(X)"]
)
@pytest.mark.parametrize(
    "steps",
    [
        {"mean": "self.mean = np.ones(X.shape[1])"},
        {"mean": "self.mean = X.mean()", "select": f"self.components = Vt.T[:{K}]"},
        {"recenter": "X_centered = X / 2", "project": "X_projected = X_centered @ self.components"},
    ],
)
def test_a_statement_that_leaves_the_input_as_it_is_changes_no_result(preamble, steps):
    code = edit_steps(**steps)
    expected, result = (
        grade_files(code),
        grade_files(code.replace("X):", f"X):\n        {preamble}")),
    )
    assert (result.score, get_cause_ids(result)) == (expected.score, get_cause_ids(expected))
    assert get_quoted_code(result) == get_quoted_code(expected)


def test_a_conversion_that_changes_the_input_is_shown():
    result = grade_files(edit_steps(mean="X = X.astype(int) ; self.mean = X.mean(axis=0)"))
    assert 11 in get_line_numbers(result)[0]


def test_an_error_that_only_skipping_a_statement_causes_is_not_reported():
    select = f"self.components = Vt[:{K}] ; self.W = self.components.T @ X"
    result = grade_files(edit_steps(select=select, project="X_projected = X_centered @ self.W"))
    assert (get_line_numbers(result), result.score) == ([[15]], 90)
    assert "`fit` raised ValueError" in result.diagnoses[0].observation


def test_a_statement_that_stores_both_results_reports_its_own_error():
    result = grade_files((STYLES / "one_call.py").read_text().replace("Vt[:k]", "Vt[:k, :, :]"))
    assert (get_cause_ids(result), result.score) == (["exception"], 70)  # the mean is unchecked
    assert "IndexError" in result.diagnoses[0].observation


def test_a_blank_with_an_annotation_is_a_blank():
    result = grade_files(edit_steps(mean="self.mean: np.ndarray = ..."))
    assert (get_cause_ids(result), result.score) == (["blank"], 82)


def test_a_property_counts_with_the_statement_that_stores_behind_it():
    below = f"\n    @property\n    def components(self):\n        return self._Vt[:, :{K}]\n"
    code = edit_steps(below=below, select="self._Vt = Vt").replace("self.components = None", "pass")
    result = grade_files(code)
    assert (get_cause_ids(result), result.score) == (["vt-columns"], 70)  # transform is unchecked
    assert result.diagnoses[0].lines[-1].code == f"return self._Vt[:, :{K}]"


ROTATIONS = """
def rotations(A):
    V = np.eye(len(A))
    for p, q in [(p, q) for p in range(len(A)) for q in range(p)] * 6:
        angle, R = np.arctan2(2 * A[p, q], A[q, q] - A[p, p]) / 2, np.eye(len(A))
        R[[p, q, p, q], [p, q, q, p]] = np.cos(angle), np.cos(angle), np.sin(angle), -np.sin(angle)
        A, V = R.T @ A @ R, V @ R
    return V
"""
# The source does not look like the step, but it was done.
UNUSUAL_STEPS = {
    "a mean from a sum": (edit_steps(mean="self.total, self.n = X.sum(0), len(X)", center="X_centered = X - self.total / self.n", recenter="X_centered = X - (self.total / self.n)"), "not-stored", 90),
    "a decomposition under another name": (edit_steps("from numpy.linalg import svd as factor", svd="U, s, Vt = factor(X_centered + 1, False)"), "mismatch", 80),
    "a decomposition by hand": (edit_steps(ROTATIONS, svd="V = rotations(np.cov(X.T))", select=f"self.components = V[:{K}]"), "vt-columns", 80),
}  # fmt: skip


@pytest.mark.parametrize("name", UNUSUAL_STEPS)
def test_a_step_that_is_there_is_not_called_missing(name):
    code, cause, score = UNUSUAL_STEPS[name]
    result = grade_files(code)
    assert (get_cause_ids(result), result.score) == ([cause], score)


def test_each_syntax_error_is_reported_once_where_one_line_depends_on_the_other():
    code = (STYLES / "samples_in_columns.py").read_text()
    code = code.replace("full_matrices=False)", "False))").replace("X.shape[1]", "X.shape[1")
    assert get_line_numbers(grade_files(code)) == [[18], [20]]


def test_importing_a_decomposition_is_no_attempt_at_one():
    placeholder = "U, s, Vt = None, None, inv(np.eye(X.shape[1]))"
    assert grade_files(edit_steps("from numpy.linalg import inv, svd", svd=placeholder)).score == 58


def test_the_lines_include_an_earlier_one_that_the_segment_depends_on():
    code = edit_steps(
        mean="d, n = X.shape ; self.mean = X.mean(0)",
        select=f"self.components = Vt[:{K}].reshape({K}, d)",
    )
    assert get_line_numbers(grade_files(code)) == [[11, 15]]
    assert get_line_numbers(
        grade_files(edit_steps("AXIS = 1", mean="self.mean = X.mean(AXIS)"))
    ) == [[2, 11]]


SKELETON_EDITS = [
    (11, "self.mean = X.mean(1)"),
    (12, "X_centered = X + self.mean"),
    (13, "U, s, Vt = np.linalg.svd(X, False)"),
    (13, "U, s, Vt = np.linalg.svd(X_centered.T, False)"),
    (14, f"self.components = Vt[:, :{K}]"),
    (14, f"self.components = U[:{K}]"),
    (17, "X_centered = X - X.mean(0)"),
    (18, WITH_COLUMNS),
    (19, "return X_centered"),
]
WRONG = st.sampled_from(
    [(PLAIN, *edit) for edit in SKELETON_EDITS] * 4
    + [((STYLES / file).read_text(), int(number), new) for file, number, new in EDITS]
)
NEW_NAMES = [
    "a",
    "b",
    "c",
    "e",
    "mean",
    "axes",
    "U",
    "s",
]  # the skeleton's own names have a meaning


@slow
@settings(max_examples=80)
@given(WRONG, st.data())
def test_renaming_locals_makes_no_false_diagnosis(wrong, data):
    code, number = replace_line(*wrong), wrong[1]
    names = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
    local = sorted({node.id for node in names if isinstance(node.ctx, ast.Store)})
    old = data.draw(st.sampled_from(local))
    new = data.draw(st.sampled_from([name for name in NEW_NAMES if name not in local]))
    lines = code.split("\n")
    for node in sorted((n for n in names if n.id == old), key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + new + line[node.end_col_offset :]
    result = grade_files("\n".join(lines))
    assert {number in shown for shown in get_line_numbers(result)} == {True}


@slow
@settings(max_examples=40)
@given(st.sampled_from(SKELETON_EDITS), st.sets(st.sampled_from([12, 13, 14, 18, 19]), min_size=1))
def test_joining_lines_makes_no_false_diagnosis(edit, joined):
    code, lines, wrong_line = replace_line(PLAIN, *edit), [], 0
    for number, line in enumerate(code.split("\n"), 1):
        if number in joined:
            lines[-1] += f"; {line.strip()}"
        else:
            lines.append(line)
        if number == edit[0]:
            wrong_line = len(lines)
    result = grade_files("\n".join(lines))
    assert (get_line_numbers(result), result.score) == ([[wrong_line]], grade_files(code).score)


def test_unrelated_lines_add_no_calls(monkeypatch):
    def count_calls(unrelated):
        calls.clear()
        grade_files(edit_steps(svd=f"{unrelated}U, s, Vt = np.linalg.svd(X, False)"))
        return len(calls)

    calls, real = [], WorkerClient.invoke
    monkeypatch.setattr(
        WorkerClient, "invoke", lambda *arguments: calls.append(1) or real(*arguments)
    )
    assert (
        count_calls("".join(f"v{n} = X.var() * {n} ; " for n in range(300))) == count_calls("") > 0
    )


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("helpers.py", "= top_axes(", "= topaxes("),
        ("delegating.py", "self._axes(", "_axes("),
        ("loops.py", "self.mean[j] =", "mean[j] ="),
        ("eigh.py", "w, Q = np.linalg", "w, Q = np.lingalg"),
        ("one_liners.py", "False", "false"),
    ],
)
def test_a_typo_costs_names_in_any_style(file, old, new):
    result = grade_files((STYLES / file).read_text().replace(old, new))
    assert (result.score, [new in code for code in get_quoted_code(result)]) == (96, [True])
