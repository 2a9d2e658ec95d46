"""For code without the skeleton's names: finds the steps' values among all captured matrices."""

import ast
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pcalab import comparison
from pcalab.cases import Case
from pcalab.comparison import Value
from pcalab.diagnosis.steps import CENTER, DECOMPOSE, PROJECT, RECENTER, Step
from pcalab.localization.call_trace import CallTrace
from pcalab.localization.method_statements import MethodStatement


class Progress(IntEnum):
    NONE = 0
    CENTERED = 1
    COVARIANCE = 2
    RESULT = 3  # the principal axes in any order, or the scores
    SORTED_AXES = 4


REQUIRED_PROGRESS = {
    CENTER: Progress.CENTERED,
    RECENTER: Progress.CENTERED,
    DECOMPOSE: Progress.RESULT,
    PROJECT: Progress.RESULT,
}


@dataclass(frozen=True)
class VerifiedValue:
    progress: Progress
    statement: MethodStatement
    name: str  # of a variable, or of a callee as in CapturedValue


def find_verified_values(trace: CallTrace) -> list[VerifiedValue]:
    """Repeat the call of `trace` with every matrix captured, and return the correct ones."""
    session = trace.session.replace_patches(captures_all=True)
    statements = {s.index: s for s in session.patches.analysis.statements[trace.method]}
    verified_values = []
    for captured in session.execute(trace.history).captured:
        statement = statements.get(captured.statement_index - 1)
        if captured.name.endswith(("()", ".local")):
            statement = statements.get(captured.statement_index)
        progress = _measure_progress(captured.value.value, trace.method, trace.case)
        if progress and statement:
            verified_values.append(VerifiedValue(progress, statement, captured.name))
    return verified_values


def is_step_verified(step: Step, values: list[VerifiedValue]) -> bool:
    return step in REQUIRED_PROGRESS and any(v.progress >= REQUIRED_PROGRESS[step] for v in values)


def _measure_progress(value: Value, method: str, case: Case) -> Progress:
    if not isinstance(value, np.ndarray) or value.ndim != 2:
        return Progress.NONE
    if method == "fit":
        return _measure_fit_progress(value, case)
    for matrix in (value, value.T):
        if comparison.is_close(abs(matrix), abs(case.scores_test)):
            return Progress.RESULT
        if comparison.is_close(matrix, case.centered_test):
            return Progress.CENTERED
    return Progress.NONE


def _measure_fit_progress(value: comparison.Array, case: Case) -> Progress:
    for rows in comparison.get_row_layouts(value, len(case.mean)):
        if comparison.contains_axes(rows, case.components):
            is_sorted = comparison.are_parallel(rows, case.components)
            return Progress.SORTED_AXES if is_sorted else Progress.RESULT
    if comparison.is_multiple(value, case.centered_train.T @ case.centered_train):
        return Progress.COVARIANCE
    if any(comparison.is_multiple(matrix, case.centered_train) for matrix in (value, value.T)):
        return Progress.CENTERED
    return Progress.NONE


def is_only_used_result(value: VerifiedValue, statements: list[MethodStatement]) -> bool:
    """Return whether `statements` read `value` and no other result of its statement."""
    readers = [s for s in statements if s.index > value.statement.index]
    used_names = value.statement.writes & {name for reader in readers for name in reader.reads}
    is_assignment = isinstance(value.statement.node, ast.Assign | ast.AnnAssign | ast.For)
    return used_names == {value.name} and is_assignment
