"""Discovers the test functions of test_my_pca.py, and runs them on a set of cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import unwrap
from traceback import walk_tb
from types import ModuleType
from typing import Any, Literal

from pcalab.cases import Case, CaseSet
from pcalab.names import CALLED_METHODS, OPTIONAL_METHODS

# The checks of each result, in the order in which incorrect steps are charged to them.
MEAN_CHECK_IDS = ("mean",)
COMPONENT_CHECK_IDS = ("agrees-with-sklearn", "reconstruction", "orthonormal", "components-shape")
SCORE_CHECK_IDS = ("transform-training", "transform-new", "scores-shape")
RESULT_CHECK_IDS = MEAN_CHECK_IDS + COMPONENT_CHECK_IDS + SCORE_CHECK_IDS

type CheckGroup = Literal["fit", "transform", "habits"]
GROUPS: tuple[CheckGroup, ...] = ("fit", "transform", "habits")
type Status = Literal["passed", "failed", "blocked", "not-attempted", "advice", "grader-error"]


class NotAttemptedError(AssertionError):
    """A check needs a result that is still blank, or a method that does not exist."""


@dataclass(frozen=True)
class CheckOutcome:
    status: Status
    message: str = ""
    case: Case | None = None  # the first case that did not pass
    error: BaseException | None = None  # what the class raised, if the status is "blocked"


PASSED = CheckOutcome("passed")


@dataclass(frozen=True, eq=False)
class Check:
    id: str
    title: str
    function: Callable[..., None]
    parameters: tuple[str, ...]  # one or two estimators, then a key of CaseSet.by_parameter

    @property
    def group(self) -> CheckGroup:
        if self.id in ("names", *MEAN_CHECK_IDS, *COMPONENT_CHECK_IDS):
            return "fit"
        return "transform" if self.id in SCORE_CHECK_IDS else "habits"

    @property
    def is_optional(self) -> bool:
        return self.id.replace("-", "_") in OPTIONAL_METHODS

    def call(self, create_estimator: Callable[[int], Any], case: Case) -> None:
        self.function(*(create_estimator(case.k) for _ in self.parameters[:-1]), case)

    def run(self, create_estimator: Callable[[int], Any], case: Case) -> CheckOutcome:
        try:
            self.call(create_estimator, case)
        except (Exception, SystemExit) as error:
            return self.to_outcome(error, case)
        return PASSED

    def to_outcome(self, error: BaseException, case: Case) -> CheckOutcome:
        functions = {frame.f_code.co_name for frame, _ in walk_tb(error.__traceback__)}
        if not isinstance(error, AssertionError) or functions.intersection(CALLED_METHODS):
            return CheckOutcome("blocked", f"On {case}, the class did not finish.", case, error)
        # NumPy's assertions start with an empty line and a heading, followed by err_msg.
        lines = str(error).splitlines() or ["this does not hold"]
        reason = lines[2] if len(lines) > 2 and not lines[0] else lines[0]
        if isinstance(error, NotAttemptedError):
            return CheckOutcome("not-attempted", f"Not filled in yet: {reason}.", case)
        return CheckOutcome("failed", f"On {case}: {reason}.", case)


def create_estimator(cls: Any, k: int) -> Any:
    """Call `cls` with `k`, as `n_components=k` if the constructor accepts that keyword."""
    code = getattr(unwrap(cls.__init__), "__code__", None)
    if code:
        keywords = code.co_varnames[
            code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount
        ]
        if "n_components" in keywords:
            return cls(n_components=k)
    return cls(k)


def discover_checks(test_module: ModuleType) -> dict[str, Check]:
    checks = {}
    for name, function in vars(test_module).items():
        if name.startswith("test_"):
            check_id = name.removeprefix("test_").replace("_", "-")
            title = (function.__doc__ or name).partition("\n")[0].removesuffix(".")
            parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
            checks[check_id] = Check(check_id, title, function, parameters)
    return checks


@dataclass(frozen=True)
class CheckRunner:
    """Runs checks on one class and one set of cases."""

    checks: dict[str, Check]
    cases: CaseSet
    run_case: Callable[[Check, Case], CheckOutcome]

    def run(self, check_ids: Sequence[str]) -> dict[str, CheckOutcome]:
        """Return the first outcome of each check that is not a pass, or else PASSED."""
        outcomes = dict.fromkeys(check_ids, PASSED)
        for parameter, cases in self.cases.by_parameter.items():
            checks = [
                self.checks[i] for i in check_ids if self.checks[i].parameters[-1] == parameter
            ]
            if checks and (method := self._find_unmet_prerequisite(parameter)):
                message = f"`{method}` is not right on ordinary data yet."
                outcomes |= {check.id: CheckOutcome("blocked", message) for check in checks}
            for case in cases:
                checks = [check for check in checks if outcomes[check.id] is PASSED]
                if checks and not self.should_skip(case):
                    outcomes |= {check.id: self.run_case(check, case) for check in checks}
        return outcomes

    def should_skip(self, case: Case) -> bool:
        """A class that confuses n with d would run for seconds on the long data."""
        return case.is_long and not self.is_passing(["agrees-with-sklearn"], self.cases.typical[0])

    def is_passing(self, check_ids: Sequence[str], case: Case) -> bool:
        return all(self.run_case(self.checks[i], case) is PASSED for i in check_ids)

    def _find_unmet_prerequisite(self, parameter: str) -> str:
        """Return the method that fails on ordinary data, so that unusual data shows nothing."""
        if parameter == "case":
            return ""
        if not self.is_passing(["mean", "agrees-with-sklearn"], self.cases.integer):
            return "fit"
        needs_transform = parameter in ("integer_case", "refit_case")
        if needs_transform and not self.is_passing(["transform-new"], self.cases.integer):
            return "transform"
        return ""
