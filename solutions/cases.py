"""The public and hidden inputs, with their expected values.

RandomState's stream is frozen, so a seed gives the same cases on every version of NumPy.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

from pcalab.cases import Case, CaseSet
from pcalab.comparison import Array
from pcalab.data import load


def create_public_cases() -> CaseSet:
    iris, cloud, wine = load("iris"), load("cloud"), load("wine")
    flat = np.array([[13.0, 24, 30], [7, 16, 30], [10, 20, 32], [10, 20, 28]])
    # Three directions, none along a feature: for faults that the first example does not show.
    tilted = np.array([[41.5, 37, 54], [11.5, 41, 62], [23.5, 31, 14], [5.5, 11, 30]])
    tiny = [
        create_case("a tiny example", flat, 2, np.array([[16.0, 28, 31], [10, 20, 33]])),
        create_case("a second tiny example", tilted, 1, np.array([[22.5, 33, 46], [27.5, 30, 40]])),
    ]
    real = [
        create_case("iris", iris, 2, iris[:6] * 1.1),
        create_case("wine", wine[::4], 3, wine[1:7]),
    ]
    return _create_case_set(
        RandomState(0), tiny, [create_case("the 2-D cloud", cloud, 2, cloud[:6] + 1)], real
    )


def create_hidden_cases(seed: int) -> CaseSet:
    return _create_case_set(RandomState([seed % 2**32, seed // 2**32]), [], [], [])


def _create_case_set(
    random: RandomState, tiny: list[Case], cloud: list[Case], real: list[Case]
) -> CaseSet:
    """Return the same kinds of data for the public and the hidden set, in random sizes."""
    n, d = random.randint(25, 45), random.randint(7, 10)
    generate = CaseGenerator(random)
    unrounded = CaseGenerator(random, unit=10)("", (n, 5), k=2)
    ill_conditioned = generate_centered_data(random, n, 6, np.logspace(0, -10, 6))
    cases = CaseSet(
        typical=[
            generate("tall data", (n, d), k=3),
            generate("data with one component kept", (n - 5, d - 2), k=1),
            generate("data with every component kept", (n + 2, d - 1), k=d - 1),
        ],
        tiny=tiny,
        cloud=cloud,
        special=[
            *real,
            generate("wide data", (d, n), k=5),
            generate("square data", (d, d), k=2),
            generate("rank-deficient data", (n, d - 1), k=3, rank=3),
            generate("as many new rows as training rows", (n - 9, d - 3), 2, test_row_count=n - 9),
            CaseGenerator(random, unit=1e-6)("data in units of 1e-6", (n + 1, d - 1), k=4),
            CaseGenerator(random, unit=1e4)("data in large units", (n - 3, 4), k=4),
            CaseGenerator(random, ratio_range=(0.78, 0.84))(
                "data with many components", (n, d + 7), k=12
            ),
            create_sparse_case(random, n),
            generate("long data", (random.randint(2100, 2200), 3), k=2),
        ],
        integer=create_case(
            "whole numbers", unrounded.X_train.round(), 2, unrounded.X_test.round()
        ),
        earlier=[
            generate("other data of the same shape", (n, 5), k=2),
            generate("data with only k columns", (n + 3, 2), k=2),
            generate("data with more columns", (n + 3, 8), k=2),
        ],
        ill_conditioned=create_case("ill-conditioned data", ill_conditioned, 6, np.eye(6)),
    )
    cases.special.insert(-1, create_zero_row_case(random, n))
    return cases


@dataclass(frozen=True)
class CaseGenerator:
    """Generates uncentered data with separated singular values, so each component is defined."""

    random: RandomState
    unit: float = 1
    ratio_range: tuple[float, float] = (0.62, 0.75)  # of consecutive singular values

    def __call__(
        self, name: str, shape: tuple[int, int], k: int, rank: int = 0, test_row_count: int = 0
    ) -> Case:
        random, (n, d) = self.random, shape
        ratios = random.uniform(*self.ratio_range, rank or min(n - 1, d))
        centered = generate_centered_data(random, n, d, 6 * np.sqrt(n) * np.cumprod(ratios))
        center = random.uniform(3, 12, d) * random.choice([-1, 1], d)
        X_test = center + 2 + 3 * random.normal(size=(test_row_count or k + 3, d))
        return create_case(name, self.unit * (centered + center), k, self.unit * X_test)


def create_sparse_case(random: RandomState, n: int) -> Case:
    """Return counts with many exact zeros, a new row of zeros, and a column that never varies."""
    draws = random.randint(1, 9, (n + 5, 5)) * (random.rand(n + 5, 5) < 0.6)
    counts = draws * np.array([3.0, 27, 0, 1, 9]) + [0, 0, 7, 0, 0]
    counts[0] = counts[-1] = [0, 0, 7, 0, 0]
    counts[n] = 0
    return create_case("data with zeros and a constant column", counts[:n], 3, counts[n:])


def create_zero_row_case(random: RandomState, n: int) -> Case:
    """Return data that has a row of zeros and a duplicate row, which are ordinary samples."""
    case = CaseGenerator(random, ratio_range=(0.4, 0.5))("", (n, 4), k=2)
    rows = np.vstack([case.X_train, case.X_train[1]]) - case.X_train[0]
    return create_case("data with a row of zeros and a repeated row", rows, 2, case.X_test)


def generate_centered_data(random: RandomState, n: int, d: int, singular_values: Array) -> Array:
    draws = random.normal(size=(n, len(singular_values)))
    left = compute_orthonormal_basis(draws - draws.mean(axis=0))
    right = compute_orthonormal_basis(random.normal(size=(d, len(singular_values))))
    return np.asarray(left * singular_values @ right.T)


def compute_orthonormal_basis(matrix: Array) -> Array:
    q, r = np.linalg.qr(matrix)
    return np.asarray(q * np.sign(np.diag(r)))  # LAPACK builds differ in their signs


def create_case(name: str, X_train: Array, k: int, X_test: Array) -> Case:
    mean = X_train.mean(axis=0)
    centered_train, centered_test = X_train - mean, X_test - mean
    _, singular_values, axes = np.linalg.svd(centered_train, full_matrices=False)
    # LAPACK builds differ in their signs, and stored cases are combined with computed ones.
    # As in scikit-learn, each axis has its largest entry positive.
    largest_entries = axes[np.arange(len(axes)), abs(axes).argmax(axis=1)]
    axes = axes * np.sign(largest_entries)[:, None]
    rank = int(np.sum(singular_values > 1e-12 * singular_values[0]))
    components, variances = axes[:k], singular_values**2
    scores_test = centered_test @ components.T
    return Case(
        name,
        k,
        X_train,
        X_test,
        mean,
        components,
        axes=axes[:rank],
        singular_values=singular_values[:rank],
        centered_train=centered_train,
        centered_test=centered_test,
        scores_train=centered_train @ components.T,
        scores_test=scores_test,
        reconstruction_error=float(np.linalg.norm(singular_values[k:rank])),
        explained_variance_ratio=variances[:k] / variances.sum(),
        reconstructed_test=scores_test @ components + mean,
    )


def create_lesson_arrays() -> dict[str, Array]:
    """Return ill-conditioned data with its exact axes, and the covariance method's estimate."""
    random, singular_values = RandomState(1), np.logspace(0, -10, 6)
    draws = random.normal(size=(40, 6))
    axes = compute_orthonormal_basis(random.normal(size=(6, 6))).T
    data = compute_orthonormal_basis(draws - draws.mean(axis=0)) * singular_values @ axes
    return {
        "data": data,
        "axes": axes,
        "singular_values": singular_values,
        "covariance_axes": np.linalg.eigh(np.cov(data.T))[1].T[::-1],
    }


def verify_with_sklearn(cases: CaseSet) -> None:
    """Raise AssertionError unless every expected value in `cases` is scikit-learn's."""
    from sklearn.decomposition import PCA  # too slow to import for every command

    for case in [*cases.by_parameter["case"], *cases.earlier, cases.ill_conditioned]:
        # The default solver is approximate on some shapes and loses precision on others.
        pca = PCA(case.k, svd_solver="full").fit(case.X_train)
        pairs = [
            (case.mean, pca.mean_),
            (case.components, pca.components_),
            (case.scores_train, pca.transform(case.X_train)),
            (case.scores_test, pca.transform(case.X_test)),
            (case.explained_variance_ratio, pca.explained_variance_ratio_),
            (case.reconstructed_test, pca.inverse_transform(pca.transform(case.X_test))),
        ]
        for stored, expected in pairs:
            tolerance = 1e-5 * max(abs(expected).max(), 1e-9)
            np.testing.assert_allclose(stored, expected, atol=tolerance, err_msg=case.name)
