import numpy as np


class MyPCA:
    def __init__(self, n_components):
        self.n_components = n_components

    def fit(self, X):
        self.mean = X.mean(axis=0)
        X_centered = X - self.mean
        Sigma = X_centered.T @ X_centered / len(X)
        U, s, Vt = np.linalg.svd(Sigma)
        self.W = U[:, : self.n_components]
        self.components = self.W.T

    def transform(self, X):
        X_centered = X - self.mean
        X_projected = X_centered @ self.W
        return X_projected
