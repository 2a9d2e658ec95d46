import numpy as np


def pca(X, k):
    mu = X.mean(axis=0)
    U, s, Vt = np.linalg.svd(X - mu, full_matrices=False)
    return mu, Vt[:k]


class MyPCA:
    def __init__(self, n_components):
        self.n_components = n_components

    def fit(self, X):
        self.mean, self.components = pca(X, self.n_components)

    def transform(self, X):
        return (X - self.mean) @ self.components.T
