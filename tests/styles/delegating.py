import numpy as np

class MyPCA:
    def __init__(self, n_components):
        self.n_components = n_components
        self.is_fitted = False

    def fit(self, data, y=None):
        data = np.asarray(data, dtype=float)
        mu = data.mean(axis=0)
        self.mean = mu
        self.components = self._axes(data - mu)[:self.n_components]
        self.is_fitted = True
        self.scores = self.transform(data)
        return self

    def _axes(self, centered):
        left, _, _ = np.linalg.svd(centered.T, full_matrices=False)
        return left.T

    def transform(self, data):
        if not self.is_fitted:
            raise RuntimeError("fit comes first")
        return (data - self.mean) @ self.components.T
