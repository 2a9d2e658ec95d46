"""The result of grading one submission. Every output is a rendering of a GradingResult."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pcalab.checks import Status
from pcalab.comparison import Value
from pcalab.diagnosis.messages import Diagnosis
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.localization.faults import Fault, FaultKind
from pcalab.scoring import compute_hidden_points

type ResultStatus = Literal["graded", "not-gradable", "grader-error"]
type Half = Literal["public", "hidden"]

UNREAD_NOTE_PREFIX = "Not read: "


@dataclass(frozen=True)
class Verdict:
    """How one check went on the public or on the hidden cases."""

    status: Status
    message: str = ""  # from the check itself
    reason: str = "Passed"  # for its points
    lost_points: float = 0
    diagnosis: Diagnosis | None = None  # of the fault that it is charged for


@dataclass(frozen=True)
class CheckResult:
    """One row of a student's table."""

    id: str
    title: str
    max_score: float
    public: Verdict
    hidden: Verdict | None = None  # None if the hidden cases were not run

    @property
    def verdict(self) -> Verdict:
        if self.hidden and (self.hidden.lost_points or self.public.status == "passed"):
            return self.hidden
        return self.public

    @cached_property
    def score(self) -> float:
        return round_points(self.max_score - self.verdict.lost_points)

    @property
    def halves(self) -> dict[Half, tuple[float, float]]:
        """The score and the maximum of each half of the points. The hidden half is lost first."""
        points = split_points(self.max_score)
        public_score = min(self.score, points["public"])
        return {
            "public": (public_score, points["public"]),
            "hidden": (round_points(self.score - public_score), points["hidden"]),
        }


@dataclass(frozen=True)
class Override:
    """An instructor's decision, which is the last row of the table."""

    adjustment: float
    reason: str


@dataclass(frozen=True)
class GradingResult:
    status: ResultStatus
    checks: Sequence[CheckResult]
    faults: Sequence[Fault] = ()
    file: str = ""
    notes: Sequence[str] = ()  # on what was graded, and what was not
    attempt_count: int = 0  # of definitions of the class that differ
    code: Sequence[SourceLine] = ()  # the class, and what it needs
    stdout: str = ""
    fitted_axes: tuple[Value, Value] | None = None  # an incorrect mean and components, to draw
    failed_case_names: frozenset[str] = frozenset()  # the evidence for its lost points
    traceback: str = ""  # of a grader error
    override: Override | None = None

    @property
    def scored_checks(self) -> list[CheckResult]:
        return [check for check in self.checks if check.max_score]

    @cached_property
    def max_score(self) -> float:
        return round_points(sum(check.max_score for check in self.checks))

    @cached_property
    def score(self) -> float:
        adjustment = self.override.adjustment if self.override else 0
        return round_points(sum(check.score for check in self.checks) + adjustment)

    @property
    def has_full_marks(self) -> bool:
        return self.score == self.max_score

    @property
    def includes_hidden_cases(self) -> bool:
        return any(check.hidden for check in self.checks)

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return [fault.diagnosis for fault in self.faults if fault.kind is not FaultKind.UNCHECKED]

    def exclude_hidden_results(self) -> GradingResult:
        checks = [replace(check, hidden=None) for check in self.checks]
        return replace(self, checks=checks, faults=[f for f in self.faults if not f.is_hidden])


def round_points(points: float) -> float:
    """Remove floating-point noise from a sum of rounded points."""
    return round(points, 8) + 0


def split_points(points: float) -> dict[Half, float]:
    hidden_points = compute_hidden_points(points)
    return {"public": round_points(points - hidden_points), "hidden": hidden_points}


def allocate_points(
    values: Sequence[float], total: float, units_per_point: int = 100
) -> list[float]:
    """Round `values` so that they add up to `total`, by the largest remainder method."""
    exact = [round(value * units_per_point, 6) for value in values]
    units = [int(value) for value in exact]
    indexes = sorted((i for i in range(len(exact)) if exact[i]), key=lambda i: units[i] - exact[i])
    for index in indexes[: max(round(total * units_per_point) - sum(units), 0)]:
        units[index] += 1
    return [count / units_per_point for count in units]
