"""The benchmark's peer: eight tests as a course would write them for plain pytest or nbgrader."""

from typing import Any

import numpy as np
from my_pca import MyPCA
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA

X = load_iris().data
expected = PCA(2, svd_solver="full").fit(X)


def fit_estimator() -> Any:
    pca = MyPCA(2)
    pca.fit(X.copy())
    return pca


def test_components_shape() -> None:
    assert fit_estimator().components.shape == (2, 4)


def test_scores_shape() -> None:
    assert fit_estimator().transform(X).shape == (150, 2)


def test_mean() -> None:
    assert np.allclose(fit_estimator().mean, expected.mean_)


def test_orthonormal() -> None:
    assert np.allclose(fit_estimator().components @ fit_estimator().components.T, np.eye(2))


def test_components() -> None:
    assert np.allclose(abs(fit_estimator().components), abs(expected.components_))


def test_scores() -> None:
    assert np.allclose(abs(fit_estimator().transform(X)), abs(expected.transform(X)))


def test_new_rows() -> None:
    rows = X[:5] + 1
    assert np.allclose(abs(fit_estimator().transform(rows)), abs(expected.transform(rows)))


def test_reconstruction() -> None:
    pca = fit_estimator()
    rows = pca.transform(X) @ pca.components + pca.mean
    assert np.allclose(rows, expected.inverse_transform(expected.transform(X)))
