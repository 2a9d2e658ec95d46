"""Runs each check on every case, and prints the first fault after pytest's own report."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import pytest

from pcalab.cases import Case
from pcalab.checks import Check, CheckOutcome, CheckRunner, create_estimator
from pcalab.diagnosis.exceptions import CallTimeout
from pcalab.diagnosis.formatting import format_diagnosis
from pcalab.diagnosis.messages import diagnose_syntax_error
from pcalab.diagnosis.public_data import load_public_data
from pcalab.names import CLASS_NAME
from pcalab.student.first_fault import FirstFaultFinder
from pcalab.student.time_limit import limit_call_time


def _create_case_fixture(parameter: str) -> Callable[..., Case]:
    def get_first_case(self: object) -> Case:
        return load_public_data().cases.by_parameter[parameter][0]

    return pytest.fixture(get_first_case, name=parameter)


class PCAPlugin:
    """A check is repeated for every case. A student's own test receives the first case."""

    case = _create_case_fixture("case")
    typical_case = _create_case_fixture("typical_case")
    integer_case = _create_case_fixture("integer_case")
    refit_case = _create_case_fixture("refit_case")
    ill_conditioned_case = _create_case_fixture("ill_conditioned_case")

    def __init__(self, checks: dict[str, Check]) -> None:
        self._data, self._checks = load_public_data(), checks
        self._checks_by_function = {check.function: check for check in checks.values()}
        self._failures: list[tuple[Check, CheckOutcome]] = []
        self._import_error: BaseException | None = None

    @pytest.fixture
    def pca(self, case: Case) -> Any:
        return create_estimator(self._cls, case.k)

    @pytest.fixture
    def other_pca(self, case: Case) -> Any:
        return create_estimator(self._cls, case.k)

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        for item in list(items):
            check = self._checks_by_function.get(getattr(item, "function", print))
            if check and check.id not in self._data.scored_check_ids:
                items.remove(item)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        try:
            with limit_call_time(self._data.timeout_seconds):
                self._cls = getattr(import_module("my_pca"), CLASS_NAME)
        except (Exception, CallTimeout) as error:
            self._import_error = error
            item.session.shouldfail = f"{CLASS_NAME} cannot be imported from my_pca.py"
            raise

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        check = self._checks_by_function.get(pyfuncitem.function)
        if check is None:
            return None
        create = partial(create_estimator, self._cls)
        runner = CheckRunner(self._checks, self._data.cases, lambda c, case: c.run(create, case))
        with limit_call_time(self._data.timeout_seconds):
            for case in self._data.cases.by_parameter[check.parameters[-1]]:
                try:
                    if not runner.should_skip(case):
                        check.call(create, case)
                except (Exception, SystemExit) as error:
                    self._failures.append((check, check.to_outcome(error, case)))
                    if isinstance(error, CallTimeout):
                        pyfuncitem.session.shouldfail = "a method did not finish"
                    error.add_note(f"The case is {case}.")
                    raise
        return True

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if isinstance(self._import_error, SyntaxError):
            diagnosis = diagnose_syntax_error(self._import_error, "my_pca.py")
        elif self._failures:
            diagnosis = FirstFaultFinder(self._cls).diagnose(*self._failures[0])
        else:
            return
        terminalreporter.section("the first thing to fix")
        terminalreporter.write_line(format_diagnosis(diagnosis) + "\n")
