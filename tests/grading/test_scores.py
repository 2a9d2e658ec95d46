"""Correct work earns 100 whatever its route or the seed, and a mistake costs its own checks."""

import csv
from dataclasses import replace

import pytest
from helpers import (
    CONFIG,
    LONG_TIMEOUT_CONFIG,
    PLAIN,
    POLICY,
    ROOT,
    SKELETON,
    SUBMISSIONS,
    create_config,
    create_param,
    edit_steps,
    get_cause_ids,
    get_feedback_text,
    get_line_numbers,
    get_lost_check_ids,
    grade_files,
    slow,
)

from pcalab.execution.remote_checks import CHECKS
from pcalab.grading.pipeline import grade_path
from pcalab.reporting.json_report import to_json
from pcalab.reporting.plain_text import format_report
from pcalab.solutions.cases import create_hidden_cases, verify_with_sklearn

COVARIANCE = "values, vectors = np.linalg.{}(np.cov(X_centered.T))"
SORTED = "Vt = vectors[:, np.argsort(-values.real)].T"
EIGH = f"{COVARIANCE.format('eigh')} ; {SORTED}"
RANDOM_SIGNS = (
    "signs = np.random.default_rng(len(X)).choice([-1, 1], (self.n_components, 1)) ; "
    "self.components = Vt[: self.n_components] * signs"
)
POWER = (
    "C, Vt = X_centered.T @ X_centered, [] ; for _ in range(self.n_components): ;     "
    "v = np.random.rand(len(C)) ;     for _ in range(300): ;         v = C @ v ;         "
    "v /= np.linalg.norm(v) ;     Vt.append(v) ;     C = C - (v @ C @ v) * np.outer(v, v) ; "
    "Vt = np.array(Vt)"
)
SKLEARN = "from sklearn.decomposition import PCA"
RIGHT = {
    "full svd": edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered)"),
    "svd of the transpose": edit_steps(svd="Vt = np.linalg.svd(X_centered.T)[0].T"),
    "svd of the covariance": edit_steps(svd="Vt = np.linalg.svd(np.cov(X.T))[2]"),
    "scaled data": edit_steps(svd="Vt = np.linalg.svd(X_centered / np.sqrt(len(X) - 1)).Vh"),
    "gram matrix": edit_steps(
        svd="w, U = np.linalg.eigh(X_centered @ X_centered.T) ; Vt = U.T[::-1] @ X_centered ; "
        "Vt = Vt / np.linalg.norm(Vt, axis=1, keepdims=True)"
    ),
    "power iteration": edit_steps(svd=POWER),
    "float32": edit_steps(mean="X = X.astype(np.float32) ; self.mean = X.mean(axis=0)"),
    "np.matrix": edit_steps(mean="X = np.matrix(X) ; self.mean = X.mean(axis=0)"),
    "lists": edit_steps(returns="return X_projected.tolist()"),
    "pandas": edit_steps("import pandas as pd", returns="return pd.DataFrame(X_projected)"),
    "every library at once": edit_steps(
        "import matplotlib.pyplot as plt, pandas, scipy.stats, sklearn.ensemble",
        svd="plt, pandas, sklearn ; U, s, Vt = scipy.linalg.svd(X_centered)",
    ),
    "lazy scipy": edit_steps("import scipy", svd="U, s, Vt = scipy.linalg.svd(X_centered)"),
    "mean projected apart": edit_steps(
        project="X_projected = X @ self.components.T - self.mean @ self.components.T"
    ),
    "copies, then in place": edit_steps(
        center="X_centered = X.astype(float) ; X_centered -= self.mean"
    ),
    "validates": edit_steps(
        mean="assert 1 <= self.n_components <= min(X.shape) ; self.mean = X.mean(0)"
    ),
    "keyword-only": PLAIN.replace("self, n_components", "self, *, n_components=None"),
    "another parameter name": PLAIN.replace("self, n_components", "self, k").replace(
        "= n_components", "= k"
    ),
    "private state behind properties": PLAIN.replace("self.mean", "self._m").replace(
        "self.components", "self._c"
    )
    + "    mean = property(lambda self: self._m)\n    components = property(lambda self: self._c)\n",
    "dataclass": "from dataclasses import dataclass\nimport numpy as np\n@dataclass(slots=True)\n"
    "class MyPCA:\n    n_components: int\n    mean: np.ndarray | None = None\n"
    "    components: Missing = None\n" + PLAIN[PLAIN.index("    def fit") :],
    "BaseEstimator": edit_steps("from sklearn.base import BaseEstimator, TransformerMixin").replace(
        "MyPCA:", "MyPCA(TransformerMixin, BaseEstimator):"
    ),
    "compares inside fit": edit_steps(
        SKLEARN,
        select="self.components = Vt[: self.n_components] ; "
        "theirs = PCA(self.n_components, svd_solver='full').fit(X).components_ ; "
        "assert np.allclose(abs(theirs), abs(self.components), atol=1e-6)",
    ),
    "scikit-learn's helpers": edit_steps(
        "from sklearn.utils.extmath import svd_flip\nfrom sklearn.preprocessing import StandardScaler",
        center="X_centered = StandardScaler(with_std=False).fit_transform(X)",
        select="self.components = svd_flip(U, Vt)[1][: self.n_components]",
    ),
    "plots and saves in fit": edit_steps(
        "import matplotlib.pyplot as plt",
        select="self.components = Vt[: self.n_components] ; plt.plot(s) ; plt.show() ; np.save('s', s)",
    ),
    "an absent library in an unused default": "import absent\n"
    + PLAIN
    + "    def plot(self, style=absent.DARK):\n        pass\n",
    "a leftover blank": edit_steps(returns="unused = ... ; return X_projected"),
    "a broken extra": PLAIN + "    def inverse_transform(self, Z):\n        while True: pass\n",
}
SLOW_ROUTES = ("gram matrix", "every library at once", "plots and saves in fit", "a broken extra")
SKLEARN_USES = {
    "behind a cache on disk": edit_steps(
        f"import os\n{SKLEARN}",
        svd="name = f'{hash(X.tobytes())}.npy' ; "
        "os.path.exists(name) or np.save(name, PCA().fit(X).components_) ; Vt = np.load(name)",
    ),
    "after a wrong line": edit_steps(
        SKLEARN, mean="self.mean = X.meen()", svd="Vt = PCA().fit(X).components_"
    ),
    "aliased": edit_steps(
        "import sklearn.decomposition as d", svd="Vt = d.PCA().fit(X).components_"
    ),
    "by importlib": edit_steps(
        "import importlib",
        svd="Vt = importlib.import_module('sk' + 'learn.decomposition').PCA().fit(X).components_",
    ),
    "truncated svd": edit_steps(
        svd="from sklearn.decomposition import TruncatedSVD as T ; "
        "Vt = T(self.n_components).fit(X_centered).components_"
    ),
    "randomized svd": edit_steps(
        "from sklearn.utils.extmath import randomized_svd",
        svd="U, s, Vt = randomized_svd(X_centered, self.n_components)",
    ),
    "behind a decoy svd": edit_steps(
        SKLEARN, select="self.components = PCA(self.n_components).fit(X).components_"
    ),
    "in transform": edit_steps(SKLEARN, returns="return PCA(self.n_components).fit_transform(X)"),
    "inherited": f"{SKLEARN}\nclass MyPCA(PCA):\n    pass\n",
    "renamed": f"{SKLEARN} as MyPCA\n",
}
with open(SUBMISSIONS / "expected.tsv", encoding="utf-8") as file:
    LABELS = list(csv.DictReader(file, delimiter="\t"))


def test_the_reference_earns_100():
    assert grade_files((ROOT / "solutions" / "reference.py").read_text()).score == 100


def test_the_skeleton_earns_0():
    result = grade_files(SKELETON)
    assert (result.status, result.score, get_cause_ids(result)) == ("graded", 0, ["blank"])
    assert {check.public.status for check in result.checks} == {"not-attempted"}


@slow
@pytest.mark.parametrize("label", LABELS, ids=lambda label: label["file"])
def test_a_labelled_submission_gets_its_score_and_diagnoses(label):
    config = LONG_TIMEOUT_CONFIG if label["causes"] == "memory" else CONFIG
    result = grade_path(SUBMISSIONS / label["file"], config, POLICY)
    expected_ids, actual_ids = set(label["causes"].split()), set(get_cause_ids(result))
    allowed_ids = expected_ids | set(label["also_true"].split()) | {"exception", "mismatch"}
    assert int(label["min_percent"]) <= result.score <= int(label["max_percent"])
    assert expected_ids <= actual_ids
    assert "*" in allowed_ids or actual_ids <= allowed_ids
    assert bool(actual_ids) == (result.score < 100)
    assert label["quotes"] in get_feedback_text(result)
    for check in result.scored_checks:
        verdict = check.verdict
        assert (verdict.status == "passed") == (verdict.reason == "Passed")
        assert verdict.status != "passed" or check.score == check.max_score
        is_kept = verdict.status != "passed" and check.score == check.max_score
        assert is_kept == ("follow-through" in verdict.reason)
        assert verdict.status != "blocked" or not check.public.reason.startswith("Failed")


@pytest.mark.parametrize(
    "name", [create_param(n, n in SLOW_ROUTES or "sklearn" in RIGHT[n]) for n in RIGHT]
)
def test_any_correct_route_earns_100(name):
    result = grade_files(RIGHT[name])
    assert (result.score, result.diagnoses) == (100, [])


@slow
@pytest.mark.parametrize("name", SKLEARN_USES)
def test_scikit_learns_decomposition_earns_0(name):
    result = grade_files(SKLEARN_USES[name])
    assert (result.score, get_cause_ids(result)) == (0, ["uses-sklearn"])


@slow
@pytest.mark.parametrize("seed", range(20))
def test_correct_work_earns_100_with_any_seed(seed):
    config = replace(CONFIG, hidden_cases=create_hidden_cases(seed))
    verify_with_sklearn(config.hidden_cases)
    for solver in ({}, {"svd": EIGH}, {"svd": f"{COVARIANCE.format('eig')} ; {SORTED}"}):
        assert grade_files(edit_steps(select=RANDOM_SIGNS, **solver), config).score == 100
    power_iteration = (SUBMISSIONS / "messy" / "power_iteration.py").read_text()
    assert grade_files(power_iteration, config).score == 100


def test_a_library_that_is_not_allowed_is_named_even_if_it_is_installed():
    result = grade_files(edit_steps("import yaml", mean="self.mean = X.mean(yaml.safe_load('0'))"))
    assert result.score < 100
    assert "the library 'yaml' is not available" in get_feedback_text(result)


EXTRAS = """
    def explained_variance_ratio(self):
        return {}
    def inverse_transform(self, scores):
        return scores @ self.components {}
"""
KEEPS_S = "self.components = Vt[: self.n_components] ; self.v = s**2"
RATIO = "self.v[: self.n_components] / self.v{}.sum()"
# For each check, a class that fails it and loses no other.
FAILING_CLASSES = {
    "names": PLAIN.replace("MyPCA", "myPca"),
    "components-shape": edit_steps(select="self.components = Vt[: self.n_components].T", project="X_projected = X_centered @ self.components"),
    "mean": edit_steps(mean="self.mean = X.mean()"),
    "orthonormal": edit_steps(select="self.components = 2 * Vt[: self.n_components]"),
    "agrees-with-sklearn": edit_steps(select="self.components = Vt[: self.n_components][::-1]"),
    "reconstruction": edit_steps(select="self.components = Vt[: max(self.n_components - 1, 1)]"),
    "scores-shape": edit_steps(returns="return X_projected.squeeze()"),
    "transform-training": edit_steps(returns="return X_projected * (2 if len(X) > 20 else 1)"),
    "transform-new": edit_steps(recenter="X_centered = X - X.mean(axis=0)"),
    "input-untouched": edit_steps(returns="X *= 0 ; return X_projected"),
    "integers": edit_steps(returns="return X_projected.astype(X.dtype)"),
    "second-fit": edit_steps(select="if self.components is None: self.components = Vt[: self.n_components]"),
    "ill-conditioned": edit_steps(svd=f"{EIGH} ; s = np.sqrt(abs(values[::-1]))", select=KEEPS_S),
    "explained-variance-ratio": edit_steps(select=KEEPS_S) + EXTRAS.format(RATIO.format("[: self.n_components]"), "+ self.mean"),
    "inverse-transform": edit_steps(select=KEEPS_S) + EXTRAS.format(RATIO.format(""), ""),
}  # fmt: skip


@pytest.mark.parametrize("check_id", CHECKS)
def test_each_check_can_fail_and_is_charged_alone(check_id):
    result = grade_files(FAILING_CLASSES[check_id], create_config(**{check_id: 4}))
    assert get_lost_check_ids(result) == {check_id}


def test_a_failing_check_without_points_is_advice():
    result = grade_files(edit_steps(svd=EIGH))
    statuses = {check.id: check.verdict.status for check in result.checks}
    assert (result.score, statuses["ill-conditioned"]) == (100, "advice")


SUBTLE = {
    "reuses its result's array": edit_steps(
        returns="if getattr(self, 'out', X[:0]).shape != X_projected.shape: self.out = X_projected ; "
        "self.out[:] = X_projected ; return self.out"
    ),
    "forgets k after k = d": edit_steps(
        select="self.components = Vt[: self.n_components] ; "
        "if self.n_components == X.shape[1]: self.n_components = None"
    ),
    "at most ten components": edit_steps(
        select="self.components = Vt[: min(10, self.n_components)]"
    ),
    "a sample of the rows": edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered[:2000], False)"),
    "drops constant columns": edit_steps(center="X_centered = (X - self.mean)[:, X.std(0) > 0]"),
    "rounds away small units": edit_steps(center="X_centered = (X - self.mean).round(8)"),
    "keeps the first object's mean": edit_steps(
        "MEANS = {}", mean="self.mean = MEANS.setdefault(X.shape, X.mean(0))"
    ),
    "drops repeated rows": edit_steps(mean="X = np.unique(X, axis=0) ; self.mean = X.mean(0)"),
    "drifts with each transform": edit_steps(
        returns="self.mean = self.mean + 1 ; return X_projected"
    ),
}


@pytest.mark.parametrize("name", SUBTLE)
def test_a_subtle_mistake_is_found_on_the_public_cases(name):
    result = grade_files(SUBTLE[name])
    assert 70 <= result.score < 100
    assert len(result.exclude_hidden_results().diagnoses) == len(result.diagnoses) == 1


def test_the_optional_methods_are_checked_at_several_k():
    code = edit_steps(select=KEEPS_S) + EXTRAS.format("self.v[:3] / self.v.sum()", "+ self.mean")
    result = grade_files(code, create_config(explained_variance_ratio=4))
    assert get_lost_check_ids(result) == {"explained-variance-ratio"}


def test_an_unseeded_generator_gives_the_same_result_each_time():
    code = edit_steps(mean="self.mean = np.random.default_rng().random(X.shape[1])")
    assert to_json(grade_files(code)) == to_json(grade_files(code))


PUBLIC_CASES = [*CONFIG.public_data.cases.by_parameter["case"], *CONFIG.public_data.cases.earlier]
FIRST_NUMBERS = {float(case.X_train[0, 0]) for case in PUBLIC_CASES}
OVERFITTED_SVD = f"Vt = np.linalg.svd(X_centered if X[0, 0] in {FIRST_NUMBERS} else X, False)[2]"


def test_a_fault_that_only_hidden_cases_show_costs_half():
    result = grade_files(edit_steps(svd=OVERFITTED_SVD))
    assert (result.score, get_line_numbers(result), result.faults[0].is_hidden) == (
        90,
        [[13]],
        True,
    )


def test_a_hidden_fault_is_found_beside_a_typo():
    assert grade_files(edit_steps(svd=OVERFITTED_SVD, recenter="X_centered = X - mean")).score == 86


def test_the_public_result_does_not_depend_on_the_hidden_cases():
    """Each definition would be the best for another last digit of a hidden row count."""
    row_counts = {len(case.X_train) for case in PUBLIC_CASES}
    line = "assert len(X) in {} or len(X) % 10 == {} ; self.mean = X.mean(0)"
    classes = [edit_steps(mean=line.format(row_counts, d), returns="return X") for d in range(10)]
    reports = set()
    for seed in (1, 2, 3):
        config = replace(CONFIG, hidden_cases=create_hidden_cases(seed))
        result = grade_files("\n".join(classes), config)
        reports.add(format_report(result.exclude_hidden_results()))
    assert len(reports) == 1
