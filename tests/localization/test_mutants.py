"""The grader against small mutants of correct classes. docs/marking.md quotes the figures."""

import re
import warnings
from collections import Counter

import numpy as np
from helpers import PLAIN, ROOT, K, get_cause_ids, get_line_numbers, grade_files, slow
from sklearn.decomposition import PCA

EDITS = {
    r"axis=0": ["axis=1", "axis=-1", "axis=-2", "axis=None", "", "0", "1", "axis=(0, 1)", "axis=2",
                "axis=0, keepdims=True", "axis=1, keepdims=True", "keepdims=True"],
    r"X\.mean\(": ["X.sum(", "X.std(", "X.var(", "X.max(", "X.min(", "np.median(X, ", "X.T.mean(",
                   "np.mean(X, ", "np.average(X, ", "np.nanmean(X, ", "X[1:].mean(", "abs(X).mean("],
    r"X - self\.mean": ["X", "self.mean - X", "X + self.mean", "X * self.mean", "X / self.mean",
                        "X - X.mean(axis=0)", "X - X.mean()", "X - X.mean(axis=1)", "X - mean",
                        "X - self.mean.T", "X.T - self.mean", "(X - self.mean).T", "self.mean",
                        "X - 2 * self.mean", "-self.mean + X", "X - self.mean[0]", "X - X[0]",
                        "X - self.mean[None]", "X - self.mean[:, None]", "abs(X - self.mean)",
                        "(X - self.mean) / X.std(axis=0)", "(X - self.mean) / len(X)",
                        "X - self.components", "X - self.mean()", "np.subtract(X, self.mean)",
                        "X - X.mean(axis=1, keepdims=True)", "(X - self.mean) ** 2"],
    r"U, s, Vt": ["Vt, s, U", "U, Vt, s", "s, U, Vt", "_, _, Vt", "U, Vt", "Vt", "U, s, V", "*_, Vt"],
    r"svd\(X_centered": ["svd(X", "svd(X.T", "svd(X_centered.T", "svd(-X_centered", "svd(self.mean",
                         "svd(X_centered.T @ X_centered", "svd(X_centered @ X_centered.T",
                         "svd(np.cov(X.T)", "svd(np.cov(X)", "svd(X.T @ X", "svd(X_centered[1:]",
                         "svd(X_centered[::-1]", "svd(X_centered[:, ::-1]", "svd(X_centered[:100]",
                         "eig(X_centered", "qr(X_centered", "svd(np.corrcoef(X.T)"],
    r", full_matrices=False": ["", ", full_matrices=True", ", compute_uv=False", ", False"],
    r"Vt\[": ["U[", "s[", "Vt.T[", "U.T[", "-Vt[", "X[", "X_centered[", "2 * Vt[", "Vt[::-1][",
              "abs(Vt)[", "Vt[:, ::-1][", "(s[:, None] * Vt[: len(s)])[", "Vt.round(2)["],
    r"\[: self\.n_components\]": [
        "", "[:]", "[:1]", "[:2]", "[:3]", "[0]", "[:n_components]", "[:self.components]",
        *(index.replace("K", K) + turn for turn in ("", ".T") for index in (
            "[:, :K]", "[K:]", "[K]", "[-K:]", "[:-K]", "[1:K]", "[1:K+1]", "[:K+1]", "[:K-1]",
            "[0:K]", "[:K, :]", "[:K, :K]", "[:, K]", "[:, -K:]", "[::K]", "[:K][::-1]",
            "[range(K)]"))],
    r"X_centered @ self\.components\.T": [
        *(f"{a} {op} {b}" for a in ("X_centered", "X", "X_centered.T") for op in ("@", "*")
          for b in ("self.components", "self.components.T")),
        *(f"{b} @ {a}" for a in ("X_centered", "X_centered.T")
          for b in ("self.components", "self.components.T")),
        "(self.components @ X_centered.T).T", "np.inner(X_centered, self.components)",
        "X_centered @ Vt.T", "X_centered @ components.T", "X_centered @ self.components[::-1].T",
        "X_centered @ self.components.T @ self.components", "X_centered @ self.components[0]",
        "X_centered @ np.linalg.pinv(self.components)", "X @ self.components.T - self.mean"],
    r"return X_projected": ["return X", "return X_centered", "return", "pass", "return self",
                            "return X_projected.T", "return -X_projected", "return self.components",
                            "return X_projected[0]", "return X_projected.ravel()",
                            "return X_projected.copy()", "return X_projected + self.mean",
                            "return X_projected[:, :2]", "return X_projected.round(2)"],
    r"self\.mean = X": ["mean = X", "self.mean_ = X", "self.components = X"],
    r"self\.components = Vt": ["components = Vt", "self.components_ = Vt", "self.mean = Vt"],
    r"(?m)(?<=^        )[\w., ]+ = .*$": ["pass"],
}  # fmt: skip
# For classes in other styles, whose variables have other names.
ANY_STYLE = {
    r"\.T\b": [""],
    r" - ": [" + ", " * "],
    r" @ ": [" * "],
    r"\[::-1\]": [""],
    r"axis=0|(?<=mean\()0": ["1", "None"],
    r"\[:, ": ["["],
    r"\[:(?=k|self)": ["[:, :", "[1:"],
    r"\[(?=[ij]\b)": ["[1 + "],
    r"self\.n_components(?! =)": ["2", "n_components", "self.n_components - 1"],
    r"(?<=[-(] )self\.mean": ["mean", "self.mena"],
    r"np\.linalg": ["np", "linalg"],
    r"(?<=  )return ": [""],
    r"(?m)\)$": ["", "))"],
}
STYLES = sorted((ROOT / "tests" / "styles").glob("*.py"))


def generate_mutants(code, edits):
    mutants = {
        code[: match.start()] + replacement + code[match.end() :]
        for pattern, replacements in edits.items()
        for match in re.finditer(pattern, code)
        for replacement in replacements
    }
    return sorted(mutants - {code})


def matches_sklearn(code):
    """An oracle that shares no code and no data with the grader."""
    random, namespace = np.random.default_rng(5), {}
    exec(code, namespace)
    for n, d, k in [(130, 5, 1), (30, 6, 6), (6, 15, 3), (40, 8, 4)]:
        X, new = (random.normal(size=(m, d)) * np.arange(1, d + 1) - 2 for m in (n, 4))
        expected, pca = PCA(k, svd_solver="full").fit(X), namespace["MyPCA"](k)
        pca.fit(X.copy())
        signs = np.sign(np.sum(pca.components * expected.components_, axis=1))
        pairs = [(np.ravel(pca.mean), expected.mean_)]
        pairs += [(pca.components, expected.components_ * signs[:, None])]
        pairs += [
            (pca.transform(A.copy()), expected.transform(A) * signs) for A in (X, new, new[:1])
        ]
        if not all(np.shape(a) == b.shape and np.allclose(a, b, atol=1e-8) for a, b in pairs):
            return False
    return True


def count_outcomes(original, edits):
    """Asserts that exactly the equivalent mutants earn full marks."""
    counts = Counter()
    for code in generate_mutants(original, edits):
        try:
            with warnings.catch_warnings(action="ignore"):
                is_equivalent = matches_sklearn(code)
        except Exception:
            is_equivalent = False
        result = grade_files(code)
        assert result.has_full_marks == is_equivalent, code
        if is_equivalent:
            continue
        line_pairs = enumerate(zip(code.split("\n"), original.split("\n"), strict=True), 1)
        [edited_number] = [number for number, (new, old) in line_pairs if new != old]
        shown_numbers = get_line_numbers(result)
        assert all(edited_number in numbers for numbers in shown_numbers if numbers), code
        counts["wrong"] += 1
        counts["66 or more"] += result.score >= 66
        counts["shown alone"] += shown_numbers == [[edited_number]]
        counts["named"] += get_cause_ids(result)[0] not in ("mismatch", "exception")
    return counts


@slow
def test_mutants_of_the_skeleton_are_located():
    counts = count_outcomes(PLAIN, EDITS)
    assert counts >= Counter({"wrong": 178, "66 or more": 176, "shown alone": 174, "named": 103})


@slow
def test_mutants_of_other_styles_are_located():
    counts = sum((count_outcomes(path.read_text(), ANY_STYLE) for path in STYLES), Counter())
    assert counts >= Counter({"wrong": 288, "66 or more": 280, "shown alone": 197, "named": 193})
