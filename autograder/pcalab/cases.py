"""The inputs that the checks use, with their expected values."""

from dataclasses import dataclass, replace
from functools import cached_property

from pcalab.comparison import Array

LONG_DATA_ROW_COUNT = 1000
LONG_DATA_TIMEOUT_FACTOR = 4


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    name: str
    k: int
    X_train: Array
    X_test: Array  # rows that fit never receives
    mean: Array
    components: Array
    axes: Array  # every principal axis of X_train, not only the first k
    singular_values: Array
    centered_train: Array
    centered_test: Array
    scores_train: Array
    scores_test: Array
    reconstruction_error: float
    explained_variance_ratio: Array
    reconstructed_test: Array
    earlier: "Case | None" = None  # in a refit case, the data of the first fit

    def __repr__(self) -> str:
        return "{} (n = {}, d = {}, k = {})".format(self.name, *self.X_train.shape, self.k)

    @property
    def is_long(self) -> bool:
        return len(self.X_train) > LONG_DATA_ROW_COUNT

    @cached_property
    def batches(self) -> list["Case"]:
        """This case with each input of transform as X_test: training rows, new rows, one row."""
        train = (self.X_train, self.centered_train, self.scores_train)
        one_row = (self.X_test[:1], self.centered_test[:1], self.scores_test[:1])
        first, last = (
            replace(self, X_test=X, centered_test=centered, scores_test=scores)
            for X, centered, scores in (train, one_row)
        )
        return [first, self, last]


@dataclass(frozen=True, eq=False)
class CaseSet:
    typical: list[Case]  # of full rank and without coincidences, so they separate misconceptions
    tiny: list[Case]  # small enough to check by hand. Public only
    cloud: list[Case]  # two-dimensional, for drawing. Public only
    special: list[Case]
    integer: Case
    earlier: list[Case]
    ill_conditioned: Case

    @cached_property
    def by_parameter(self) -> dict[str, list[Case]]:
        """The cases that a check receives, by the name of its last parameter."""
        refit_cases = [
            replace(self.integer, name=f"a second fit, after {case.name}", earlier=case)
            for case in self.earlier
        ]
        return {
            "case": [*self.typical, *self.tiny, *self.cloud, *self.special, self.integer],
            "typical_case": self.typical,
            "integer_case": [self.integer],
            "refit_case": refit_cases,
            "ill_conditioned_case": [self.ill_conditioned],
        }
