import numpy as np
class MyPCA:
    def __init__(self, n_components):
        self.n_components = n_components
    def fit(self, X):
        self.mean = X.mean(0)
        C = np.cov(X, rowvar=False)
        w, v = np.linalg.eigh(C)
        pairs = [(abs(w[i]), v[:, i]) for i in range(len(w))]
        pairs.sort(key=lambda p: p[0], reverse=True)
        rows = []
        for i in range(self.n_components):
            rows.append(pairs[i][1])
        self.components = np.array(rows)
    def transform(self, X):
        return (X - self.mean).dot(self.components.T)
