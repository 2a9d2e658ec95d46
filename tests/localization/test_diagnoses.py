"""Each cause is named, alone and at its line, however the mistake is spelled."""

import pytest
from helpers import (
    CONFIG,
    PLAIN,
    SUBMISSIONS,
    K,
    create_config,
    create_notebook,
    edit_steps,
    get_cause_ids,
    get_feedback_text,
    get_line_numbers,
    get_lost_check_ids,
    get_quoted_code,
    grade_files,
)

from pcalab.diagnosis.messages import load_messages
from pcalab.reporting.json_report import to_json

EIGH = "w, V = np.linalg.eigh(np.cov(X_centered.T))"
# The submission, its diagnosis ids in order, and text from the line that the first quotes, if any.
MISTAKES = [
    (edit_steps(mean="self.mean = np.mean(X, 1, keepdims=True)"), "mean-axis", "np.mean(X, 1"),
    (edit_steps(mean="m = np.average(X, axis=-1) ; self.mean = m"), "mean-axis", "np.average"),
    (edit_steps("def avg(A):\n    return A.mean(1)", mean="self.mean = avg(X)"), "mean-axis", "A.mean(1)"),
    (edit_steps(mean="self.mean = X.sum() / X.size"), "mean-scalar", "X.sum()"),
    (edit_steps(center="X_centered = X - X.mean()"), "mean-scalar", "X - X.mean()"),
    (edit_steps(mean="self.mean = np.median(X, axis=0)"), "mean-statistic", "median"),
    (edit_steps(center="X_centered = X"), "fit-not-centered", "X_centered = X"),
    (edit_steps(center="X_centered = X + self.mean"), "fit-not-centered", "X + self.mean"),
    (edit_steps(svd="Vt = np.linalg.eigh(X.T @ X)[1].T[::-1]"), "fit-not-centered", "eigh"),
    (edit_steps(svd="Vt = np.linalg.eigh(np.corrcoef(X.T))[1].T[::-1]"), "standardized", "corrcoef"),
    (edit_steps(center="X_centered = (X - self.mean) / X.std(0)", recenter="X_centered = (X - self.mean) / X.std(0)"), "standardized standardized", "X.std"),
    (edit_steps(select=f"self.components = Vt[:, :{K}]", project="X_projected = X_centered @ self.components"), "vt-columns", "Vt[:, :"),
    (edit_steps(select=f"self.components = Vt.T[:{K}]"), "vt-columns", "Vt.T"),
    (edit_steps(svd=EIGH, select=f"self.components = V[np.argsort(-w)][:{K}]"), "eig-rows-sorted", "V["),
    (edit_steps(select=f"self.components = U[:, :{K}].T"), "u-not-vt", "U[:, :"),
    (edit_steps(select=f"self.components = U[:, :{K}]"), "u-not-vt", "U[:, :"),
    (edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered.T)"), "u-not-vt", "X_centered.T"),
    (edit_steps(svd="Vt = np.linalg.eigh(np.cov(X_centered))[1].T[::-1]"), "mismatch", "np.cov"),
    (edit_steps(svd="U, Vt, s = np.linalg.svd(X_centered)"), "s-not-vt", "U, Vt, s"),
    (edit_steps(select=f"self.components = Vt[-{K}:]"), "wrong-order", "Vt[-"),
    (edit_steps(svd="Vt = np.linalg.eig(np.cov(X.T))[1].T"), "wrong-order", "eig("),
    (edit_steps(select=f"self.components = Vt[1 : {K} + 1]"), "wrong-order", "Vt[1"),
    (edit_steps(select=f"self.components = np.diag(s[:{K}]) @ Vt[:{K}]"), "not-unit-length", "np.diag"),
    (edit_steps(select="self.components = Vt"), "ignores-k", "= Vt"),
    (edit_steps(select=f"self.components = Vt[: {K} - 1]"), "ignores-k", "- 1"),
    (edit_steps(select=f"self.components = Vt[{K}:]"), "ignores-k", "Vt["),
    (edit_steps(select=f"self.components = Vt[{K}]"), "mismatch", "Vt["),
    (edit_steps(select=f"self.components = Vt.T[:, :{K}]"), "components-transposed", "Vt.T"),
    (edit_steps(recenter="X_centered = X"), "transform-not-centered", "X_centered = X"),
    (edit_steps(project="X_projected = np.dot(X, self.components.T)"), "transform-not-centered", "np.dot"),
    (edit_steps(recenter="self.mean = np.mean(X, 0) ; X_centered = X - self.mean"), "batch-mean", "np.mean"),
    (edit_steps(recenter="self.fit(X) ; X_centered = X - self.mean"), "batch-mean", "self.fit"),
    (edit_steps(recenter="X_centered = self.mean - X"), "sign-flipped", "self.mean - X"),
    (edit_steps(project="X_projected = X_centered.dot(self.components)"), "missing-transpose", ".dot("),
    (edit_steps(project="X_projected = self.components @ X_centered.T"), "scores-transposed", "@"),
    (edit_steps(returns="return X_centered"), "wrong-return", "X_centered"),
    (edit_steps(returns="return X_projected / X_projected.std(axis=0)"), "whitened", "std"),
    (edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered) ; self.Xc = X_centered", project="X_projected = self.Xc @ self.components.T"), "training-scores", "self.Xc"),
    (edit_steps(returns="print(X_projected)"), "no-return", "print"),
    (edit_steps(select=f"components = Vt[:{K}]"), "not-stored", "components = Vt"),
    (PLAIN.replace("self.mean", "self.mu").replace("self.components", "self.W"), "naming", "self.mu"),
    (PLAIN.replace("def transform", "def transfrom"), "naming", "def transfrom"),
    (PLAIN.replace("MyPCA", "My_PCA"), "naming", "class My_PCA"),
    (edit_steps(recenter="X_centered = np.subtract(X, self.mean, out=X if X.dtype == float else None)"), "mutates-input", "out=X"),
    (edit_steps(center="X_centered = np.zeros_like(X) ; X_centered[:] = X - self.mean"), "integer-input", "zeros_like"),
    (edit_steps(mean="if self.components is not None: return ; self.mean = X.mean(axis=0)"), "stale-state", "is not None"),
    (edit_steps("data = np.loadtxt('absent.csv')", svd="U, s, Vt = np.linalg.svd(data)"), "global-data", "svd(data)"),
    (edit_steps(recenter="X_centered = X - pca.mean", below="pca = MyPCA(2)\n"), "global-data", "pca.mean"),
    (edit_steps("k = 2", select="self.components = Vt[:k]"), "global-data", "Vt[:k]"),
    (edit_steps(svd="raise NotImplementedError"), "blank", "raise"),
    (PLAIN[: PLAIN.index("    def transform")], "blank", None),
    (edit_steps(svd="U, s, Vt = # your code here"), "blank", "U, s, Vt ="),
    (edit_steps("import absent_package", mean="self.mean = absent_package.mean(X)"), "exception", "import absent"),
    (PLAIN.replace("__init__", "_init_"), "exception", None),
    (edit_steps(select=f"self.components = np.eye(X.shape[1])[:{K}]"), "mismatch", "np.eye"),
    (edit_steps(select=f"self.components = np.random.rand({K}, X.shape[1])"), "mismatch", "rand"),
    (edit_steps(returns="return X_projected + 1"), "mismatch", "+ 1"),
    (edit_steps(svd="U, s, Vt = np.linalg.svd(X)", select=f"self.components = Vt.T[:{K}]"), "fit-not-centered vt-columns", "svd(X)"),
    (edit_steps(mean="self.mean = X.mean()", project="X_projected = X_centered @ self.components"), "mean-scalar missing-transpose", "X.mean()"),
    (edit_steps(mean="self.mean = X.mean(1)", returns="pass"), "mean-axis blank", "X.mean(1)"),
    (edit_steps(recenter="X_centered = X", project="X_projected = X_centered @ self.components"), "transform-not-centered missing-transpose", "X_centered = X"),
    (edit_steps(svd="U, s, Vt = np.linalg.svd(X)").replace("self.mean", "self.mean_"), "naming fit-not-centered", "self.mean_"),
    (edit_steps(svd="V, w = np.linalg.eigh(np.cov(X.T))", select=f"self.components = V.T[::-1][:{K}]"), "eig-swapped", "V, w"),
    (edit_steps(svd="V, w = np.linalg.eigh(np.cov(X.T))", select=f"self.components = V[:, ::-1].T[:{K}]"), "exception", "V, w"),
    (edit_steps(svd=f"{EIGH} ; V = V[np.argsort(-w)]", select=f"self.components = V.T[:{K}]"), "eig-rows-sorted", "V = V["),
    (edit_steps(returns="return X_projected / np.sqrt(len(X))"), "scores-scaled", "np.sqrt"),
    (edit_steps(mean="", center="", svd="U, s, Vt = np.linalg.svd(X)", recenter="", project="X_projected = X @ self.components.T"), "no-mean fit-not-centered transform-not-centered", None),
    (edit_steps(center="X - self.mean"), "mismatch", "X - self.mean"),
    (edit_steps(mean="self.mean == X.mean(0)"), "not-stored", "=="),
    (edit_steps(svd="s, Vt = np.linalg.eigh(-np.cov(X.T))"), "vt-columns", "Vt["),
    (edit_steps(select="self.components = []"), "ignores-k", "[]"),
    (edit_steps("axis = 0", mean="self.mean = X.mean(axes=axis)"), "exception", "axes="),
    (edit_steps(center=""), "missing-step", None),
    (edit_steps(returns=""), "no-return", None),
    (PLAIN.replace("import numpy as np", "import numpy"), "missing-import", None),
    (PLAIN.replace("fit(self, X)", "fit(X)"), "signature", "def fit(X)"),
    (PLAIN.replace("= n_components", "= 2"), "not-stored", "self.n_components = 2"),
    (PLAIN.replace("self.mean", "MyPCA.mean"), "shared-state", "MyPCA.mean = X"),
    (PLAIN.replace("self.n_components", "self.n_component").replace("self.components", "self.B"), "naming", "self.B = Vt"),
    (edit_steps(svd="w, V = np.linalg.eigh(np.cov(X_centered))", select=f"self.components = V.T[::-1][:{K}]"), "covariance-of-samples", "np.cov"),
    (edit_steps(svd="w, V = np.linalg.eig(np.cov(X.T))", select=f"self.components = V[:, :{K}]", project="X_projected = X_centered @ self.components"), "wrong-order", "eig("),
    (edit_steps(recenter="X_centered = X - X.mean(0)", project="X_projected = X_centered @ self.components"), "batch-mean missing-transpose", "X.mean(0)"),
    (edit_steps(select=f"self.components = Vt[:, :{K}]", recenter="X_centered = X - X.mean(0)"), "vt-columns batch-mean", "Vt[:, :"),
    (edit_steps(svd="Vt = np.linalg.svd(X_centered)"), "mismatch", "svd("),
]  # fmt: skip


TYPOS = {
    "k for n_components": edit_steps(select="self.components = Vt[:k]"),
    "a keyword": edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered, full_matrix=False)"),
    "a module path": edit_steps(svd="U, s, Vt = np.svd(X_centered)"),
    "a misspelled return": edit_steps(returns="retrun X_projected"),
    "a capitalized def": PLAIN.replace("def fit", "Def fit"),
    "a capitalized class": PLAIN.replace("class", "Class"),
    "a missing comma": edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered full_matrices=False)"),
    "an unclosed bracket": edit_steps(mean="self.mean = X.mean(axis=0"),
    "a leftover assert": edit_steps(returns="assert X.shape == (150, 4) ; return X_projected"),
    "a name that NumPy removed": edit_steps(center="X_centered = X.astype(np.float) - self.mean"),
    "a name that only Colab's NumPy has": edit_steps(select=f"self.components = np.row_stack(Vt[:{K}])"),
    "dedented last lines": PLAIN.replace("        X_projected =", "X_projected =").replace("        return", "return"),
}  # fmt: skip
RATIO = "    def explained_variance_ratio(self):\n        return {}\n"
INVERSE = "    def inverse_transform(self, scores):\n        {}\n"
OPTIONAL_MISTAKES = [
    (RATIO.format(f"self.s[:{K}] ** 2 / sum(self.s[:{K}] ** 2)"), "ratio-of-kept"),
    (RATIO.format(f"self.s[:{K}] / sum(self.s)"), "ratio-not-squared"),
    (INVERSE.format("return scores @ self.components"), "mean-not-restored"),
    (INVERSE.format("scores @ self.components + self.mean"), "no-return"),
    (INVERSE.format("return scores @ self.components.T"), "exception"),
]


@pytest.mark.parametrize(("code", "expected_ids", "text"), MISTAKES, ids=[m[1] for m in MISTAKES])
def test_the_cause_is_named_at_its_line(code, expected_ids, text):
    result = grade_files(code)
    assert get_cause_ids(result) == expected_ids.split()
    quoted_code = get_quoted_code(result)[0]
    assert quoted_code is None if text is None else text in quoted_code
    assert 0 < result.score < 100


def test_every_diagnosis_id_has_a_sample():
    all_ids = {*load_messages()["cause"], *(m.id for m in CONFIG.public_data.misconceptions)}
    tested_ids = {word for mistake in MISTAKES + OPTIONAL_MISTAKES for word in mistake[1].split()}
    tested_ids.update((SUBMISSIONS / "expected.tsv").read_text().split())
    assert all_ids - tested_ids == {"disk", "ill-conditioned"}  # see test_limits and test_scores


@pytest.mark.parametrize("name", TYPOS)
def test_a_python_mistake_costs_only_names(name):
    assert get_lost_check_ids(grade_files(TYPOS[name])) == {"names"}


def test_another_statistic_is_not_a_typo_for_the_mean():
    result = grade_files(edit_steps(mean="self.mean = X.median(axis=0)"))
    assert get_lost_check_ids(result) == {"mean"}


def test_a_leftover_breakpoint_does_nothing():
    assert grade_files(edit_steps(returns="breakpoint() ; return X_projected")).score == 100


@pytest.mark.parametrize(("method", "cause_id"), OPTIONAL_MISTAKES)
def test_a_mistake_in_an_optional_method_is_named(method, cause_id):
    code = edit_steps(select=f"self.components = Vt[:{K}] ; self.s = s", below=method)
    check_id = "explained_variance_ratio" if "ratio" in method else "inverse_transform"
    result = grade_files(code, create_config(**{check_id: 4}))
    assert get_cause_ids(result) == [cause_id]
    assert method.split("\n")[1].strip() in get_quoted_code(result)[0]


def test_a_diagnosis_names_the_cell_and_shows_a_counterexample():
    code = edit_steps(mean="self.mean = X.mean()")
    [diagnosis] = grade_files({"hw.ipynb": create_notebook("1 + 1", f"%%time\n{code}")}).diagnoses
    rows = diagnosis.counterexample.rows
    assert diagnosis.location == "hw.ipynb, cell 2 (%%time), line 12"
    assert (rows["expected"], rows["yours"]) == ("[10, 20, 30]", "20")


def test_a_counterexample_is_a_case_on_which_the_mistake_shows():
    [diagnosis] = grade_files(edit_steps(mean="self.mean = (X.min(0) + X.max(0)) / 2")).diagnoses
    rows = diagnosis.counterexample.rows
    assert "should store the average" in diagnosis.observation
    assert (rows["expected"], rows["yours"]) == ("[20.5, 30, 40]", "[23.5, 26, 38]")


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (edit_steps(project="X_projected = X_centered * self.components.T"), "`X_centered` has shape (37, 8); `self.components` has shape (3, 8)"),
        (edit_steps(recenter="X_centered = X - mean"), "`self.mean` in place of `mean`"),
        (PLAIN.replace("self.n_components =", "slef.n ="), "The constructor raised NameError"),
    ],
)  # fmt: skip
def test_an_exception_comes_with_the_facts_of_its_line(code, text):
    assert text in get_feedback_text(grade_files(code))


def test_a_segment_is_shown_with_the_line_that_raised():
    code = edit_steps(
        svd=f"{EIGH} ; order = np.sort(w)", select=f"self.components = V.T[order][:{K}]"
    )
    [diagnosis] = to_json(grade_files(code))["diagnoses"]
    assert (diagnosis["lines"], diagnosis["where"]) == ([13, 14, 15], "my_pca.py, line 15")


def test_a_long_segment_is_reduced_to_what_its_result_depends_on():
    unrelated = " ; ".join(f"v{n} = X_centered.var() * {n}" for n in range(60))
    result = grade_files(edit_steps(svd=f"{unrelated} ; U, s, Vt = np.linalg.svd(X)"))
    assert get_line_numbers(result) == [[73]]


def test_output_on_the_failing_case_is_kept_and_bounded():
    result = grade_files(
        edit_steps(svd="print(X.shape, 'x' * 10**6) ; U, s, Vt = np.linalg.svd(X)")
    )
    assert result.stdout.startswith("(4, 3) xxx")
    assert len(result.stdout) <= 600
