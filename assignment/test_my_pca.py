"""The checks. `pytest` runs them on the public cases, and the grader also on hidden ones.

`pca` is a new `MyPCA(case.k)`. `case` holds some data, with the results that scikit-learn gives.
Each check runs once for every case. To add tests of your own, start another test_*.py file.
"""

from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from pcalab import comparison
from pcalab.cases import Case
from pcalab.checks import NotAttemptedError
from pcalab.comparison import MEAN_TOLERANCE, TOLERANCE, Array


def test_names(pca: Any, case: Case) -> None:
    """The class has the skeleton's names."""
    pca.fit(case.X_train.copy())
    for name in ("mean", "components"):
        assert hasattr(pca, name), f"the object has no `{name}`"


def test_components_shape(pca: Any, case: Case) -> None:
    """Components have shape (k, d)."""
    pca.fit(case.X_train.copy())
    shape, expected = get_attribute(pca, "components").shape, case.components.shape
    assert shape == expected, f"`components` has shape {shape}; expected (k, d) = {expected}"


def test_mean(pca: Any, case: Case) -> None:
    """The mean is each column's average."""
    pca.fit(case.X_train.copy())
    assert_mean(pca, case)


def test_orthonormal(pca: Any, case: Case) -> None:
    """Components are orthonormal."""
    pca.fit(case.X_train.copy())
    directions = get_directions(pca, case)
    dot_products, identity = np.inner(directions, directions), np.eye(len(directions))
    message = "the components are not perpendicular vectors of length 1"
    assert_allclose(dot_products, identity, atol=2 * TOLERANCE, err_msg=message)


def test_agrees_with_sklearn(pca: Any, case: Case) -> None:
    """Components are scikit-learn's, up to sign."""
    pca.fit(case.X_train.copy())
    assert_directions(pca, case)


def test_reconstruction(pca: Any, case: Case) -> None:
    """The reconstruction error is the least possible."""
    pca.fit(case.X_train.copy())
    basis = comparison.normalize_rows(get_directions(pca, case)).transpose()
    samples = case.centered_train.transpose()
    weights = np.linalg.lstsq(basis, samples)[0]
    error, least = np.linalg.norm(samples - basis.dot(weights)), case.reconstruction_error
    message = f"your components leave an error of {error:.4g}; the best leave {least:.4g}"
    assert_allclose(error, least, atol=2 * TOLERANCE * np.linalg.norm(samples), err_msg=message)


def test_scores_shape(pca: Any, case: Case) -> None:
    """Scores have shape (n, k)."""
    pca.fit(case.X_train.copy())
    for X in (case.X_train, case.X_test, case.X_test[:1]):
        shape, expected = to_array(pca.transform(X.copy()), "the result").shape, (len(X), case.k)
        assert shape == expected, f"the scores have shape {shape}; expected (n, k) = {expected}"


def test_transform_training(pca: Any, case: Case) -> None:
    """Scores are right on the training rows."""
    pca.fit(case.X_train.copy())
    signs = get_signs(pca, case)  # a component may point either way, and its scores follow it
    assert_scores(pca.transform(case.X_train.copy()), case.scores_train * signs)


def test_transform_new(pca: Any, case: Case) -> None:
    """Scores are right on new rows."""
    pca.fit(case.X_train.copy())
    signs = get_signs(pca, case)
    pca.transform(case.X_train.copy())  # one call must not affect the next
    assert_scores(pca.transform(case.X_test.copy()), case.scores_test * signs)
    assert_scores(pca.transform(case.X_test[:1].copy()), case.scores_test[:1] * signs)


def test_input_untouched(pca: Any, case: Case) -> None:
    """The caller's arrays are left untouched."""
    X = case.X_train.copy()
    pca.fit(X)
    assert_array_equal(X, case.X_train, "`fit` changes the array that it is given")
    scores = pca.transform(X)
    assert_array_equal(X, case.X_train, "`transform` changes the array that it is given")
    if isinstance(scores, np.ndarray):
        saved_scores = scores.copy()
        pca.transform(case.X_test.copy())
        assert_array_equal(scores, saved_scores, "`transform` changes scores that it returned")


def test_integers(pca: Any, integer_case: Case) -> None:
    """Integer input works."""
    pca.fit(integer_case.X_train.astype(int))
    assert_results(pca, integer_case, integer_case.X_test.astype(int))


def test_second_fit(pca: Any, other_pca: Any, refit_case: Case) -> None:
    """A second fit starts afresh."""
    assert refit_case.earlier
    pca.fit(refit_case.earlier.X_train.copy())
    pca.transform(refit_case.earlier.X_train.copy())
    pca.fit(refit_case.X_train.copy())
    other_pca.fit(refit_case.earlier.X_train.copy())  # this must not affect `pca` either
    assert_results(pca, refit_case, refit_case.X_test.copy())


def test_ill_conditioned(pca: Any, ill_conditioned_case: Case) -> None:
    """Narrow components stay accurate."""
    test_agrees_with_sklearn(pca, ill_conditioned_case)


def test_explained_variance_ratio(pca: Any, typical_case: Case) -> None:
    """The shares of the variance are right."""
    pca.fit(typical_case.X_train.copy())
    shares = get_optional_result(pca, "explained_variance_ratio")
    assert_close(shares, typical_case.explained_variance_ratio, "the shares")


def test_inverse_transform(pca: Any, typical_case: Case) -> None:
    """Rows are rebuilt from their scores."""
    pca.fit(typical_case.X_train.copy())
    scores = typical_case.scores_test * get_signs(pca, typical_case)
    rows = get_optional_result(pca, "inverse_transform", scores)
    assert_close(rows, typical_case.reconstructed_test, "the rebuilt rows")


def assert_mean(pca: Any, case: Case) -> None:
    mean = get_attribute(pca, "mean")
    if mean.shape == (1, len(case.mean)):
        mean = mean[0]
    assert_close(mean, case.mean, "`mean`", MEAN_TOLERANCE)


def assert_directions(pca: Any, case: Case) -> None:
    directions = comparison.normalize_rows(get_directions(pca, case))
    expected = (get_signs(pca, case)[:, None] * case.components)[: len(directions)]
    assert_allclose(directions, expected, atol=TOLERANCE, err_msg="a component points another way")


def assert_scores(scores: Any, expected: Array) -> None:
    assert_close(to_array(scores, "the result").squeeze(), expected.squeeze(), "the scores")


def assert_results(pca: Any, case: Case, X_test: Array) -> None:
    assert_mean(pca, case)
    assert_directions(pca, case)
    signs = get_signs(pca, case)
    assert_scores(pca.transform(case.X_train.astype(X_test.dtype)), case.scores_train * signs)
    assert_scores(pca.transform(X_test), case.scores_test * signs)


def assert_close(actual: Array, expected: Array, name: str, tolerance: float = TOLERANCE) -> None:
    assert actual.shape == expected.shape, f"{name}: shape {actual.shape}, not {expected.shape}"
    message = f"other numbers were expected for {name}"
    assert_allclose(actual, expected, atol=tolerance * abs(expected).max(), err_msg=message)


def get_directions(pca: Any, case: Case) -> Array:
    """Return at most k components as rows, so that a wrong shape fails only one check."""
    components = get_attribute(pca, "components")
    rows = comparison.get_component_rows(components, case.components)
    assert rows is not None, f"`components` is {comparison.format_value(components)}"
    return rows[: case.k]


def get_signs(pca: Any, case: Case) -> Array:
    components = comparison.to_value(getattr(pca, "components", None))
    rows = comparison.get_component_rows(components, case.components)
    return comparison.compute_signs(rows, case.components)


def get_attribute(pca: Any, name: str) -> Array:
    return to_array(getattr(pca, name, comparison.MISSING), f"`{name}`")


def get_optional_result(pca: Any, name: str, *arguments: Array) -> Array:
    """Call the method `name`. An attribute is accepted too, as in scikit-learn."""
    if callable(getattr(pca, name, None)) or callable(getattr(type(pca), name, None)):
        return to_array(getattr(pca, name)(*arguments), "the result")
    for spelling in (name, f"{name}_"):
        if getattr(pca, spelling, None) is not None:
            return get_attribute(pca, spelling)
    raise NotAttemptedError(f"the class has no `{name}`")


def to_array(result: Any, name: str) -> Array:
    value = comparison.to_value(result)
    if value is comparison.BLANK:
        raise NotAttemptedError(f"{name} is still `...`")
    assert isinstance(value, np.ndarray), f"{name} is {comparison.format_value(value)}"
    assert np.isfinite(value).all(), f"{name} holds NaN or infinity"
    return value
