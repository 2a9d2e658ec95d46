import numpy as np


class MyPCA:
    def __init__(self, n_components):
        self.n_components = n_components
        self.is_fitted = False

    def _turned(self, X):
        X = np.asarray(X, dtype=float)
        return X.T

    def fit(self, X):
        X = self._turned(X)
        mu = X.mean(axis=1, keepdims=True)
        self.mean = mu.ravel()
        X = X - mu
        U, s, Vt = np.linalg.svd(X, full_matrices=False)
        self.components = U[:, : self.n_components].T
        self.variances = s**2 / X.shape[1]
        self.is_fitted = True

    def transform(self, X):
        assert self.is_fitted
        return (self.components @ self._turned(X - self.mean)).T
