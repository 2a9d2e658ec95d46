"""Runs the checks on a class in this process."""

import re
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from typing import Any

from pcalab.cases import Case
from pcalab.checks import Check, CheckOutcome, CheckRunner, create_estimator, discover_checks
from pcalab.diagnosis.exceptions import CallTimeout
from pcalab.diagnosis.formatting import format_diagnosis
from pcalab.diagnosis.public_data import load_public_data
from pcalab.names import CLASS_NAME
from pcalab.student.first_fault import FirstFaultFinder
from pcalab.student.time_limit import limit_call_time
from pcalab.student.tracing import run_unattended


@cache
def load_checks() -> dict[str, Check]:
    return discover_checks(import_module("test_my_pca"))


def run_checks(cls: type, check_ids: Sequence[str]) -> dict[str, CheckOutcome]:
    timeouts: list[CheckOutcome] = []

    @cache
    def run_case(check: Check, case: Case) -> CheckOutcome:
        if timeouts:  # every later check would wait as long
            return timeouts[0]
        outcome = check.run(partial(create_estimator, cls), case)
        if isinstance(outcome.error, CallTimeout):
            timeouts.append(outcome)
        return outcome

    data = load_public_data()
    with limit_call_time(data.timeout_seconds), run_unattended():
        return CheckRunner(load_checks(), data.cases, run_case).run(check_ids)


def assert_check_passes(check_id: str, namespace: dict[str, Any]) -> None:
    """The body of one of Otter's test cases. `namespace` holds the submission's globals."""
    cls = namespace.get(CLASS_NAME)
    assert isinstance(cls, type), f"no class {CLASS_NAME} is defined"
    outcome = run_checks(cls, [check_id])[check_id]
    if outcome.status != "passed":
        diagnosis = FirstFaultFinder(cls).diagnose(load_checks()[check_id], outcome)
        raise AssertionError(escape_for_otter(format_diagnosis(diagnosis)))


def escape_for_otter(message: str) -> str:
    """Otter inserts a message into HTML as it is, so nothing in it may open a tag."""
    return re.sub(r"<(?=[\w/!?])", "< ", message)
