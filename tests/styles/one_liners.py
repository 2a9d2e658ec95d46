import numpy as np
class MyPCA:
    def __init__(self, n_components):
        self.n_components = n_components
    def fit(self, X):
        self.mean = X.mean(axis=0)
        self.components = np.linalg.svd(X - self.mean, full_matrices=False)[2][:self.n_components]
    def transform(self, X):
        return (X - self.mean) @ self.components.T
