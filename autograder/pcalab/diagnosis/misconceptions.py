"""Matches a step's observed values to the known misconceptions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcalab import comparison
from pcalab.cases import Case
from pcalab.comparison import Array, NonArray, Value, is_close, is_multiple
from pcalab.diagnosis.steps import CENTER, DECOMPOSE, MEAN, PROJECT, RECENTER, RETURN, SELECT, Step

RAISED = NonArray("not computed")  # the step raised an exception on this case
MIN_EVIDENCE_COUNT = 2


@dataclass(frozen=True)
class Variant:
    """What one form of a misconception computes. None means that it raises."""

    observation: str
    step_id: str  # of the mutated step
    values: dict[str, list[Array | None]]  # by step id, with one entry for each typical case


@dataclass(frozen=True)
class Misconception:
    id: str
    title: str
    explanation: str
    hint: str
    observation: str  # for one that a predicate in this module recognizes
    variants: list[Variant]


def match_misconception(
    misconception: Misconception, step: Step, values: dict[Case, Value], typical: list[Case]
) -> str:
    """Return what was observed if `misconception` explains `values`, or else an empty string.

    `values` holds the step's incorrect values, on cases where its inputs were correct.
    """
    step = PROJECT if step is RETURN else step
    steps, predicate = PREDICATES.get(misconception.id, ((), None))
    arrays = {case: value for case, value in values.items() if not isinstance(value, NonArray)}
    if predicate and step in steps and arrays:
        results = [predicate(array, case, step) for case, array in arrays.items()]
        is_match = True in results and False not in results
        return misconception.observation if is_match else ""
    for variant in misconception.variants:
        if step.id in variant.values:
            predictions = dict(zip(typical, variant.values[step.id], strict=True))
            if _matches_predictions(step, values, predictions):
                return variant.observation
    return ""


def _matches_predictions(
    step: Step, values: dict[Case, Value], predictions: dict[Case, Array | None]
) -> bool:
    match_count = error_count = 0
    for case, predicted in predictions.items():
        value, expected = values.get(case), step.get_expected_value(case)
        if predicted is None and value is RAISED:
            error_count += 1
        elif predicted is None and value is not None:
            return False
        elif predicted is not None and isinstance(value, np.ndarray):
            matching = [is_same for is_same in _get_comparisons(step) if is_same(value, predicted)]
            if not matching:
                return False
            # A comparison that the correct value also satisfies is no evidence.
            match_count += any(not is_same(expected, predicted) for is_same in matching)
    return match_count > 0 and match_count + error_count >= MIN_EVIDENCE_COUNT


def _get_comparisons(step: Step) -> list[Callable[[Array, Array], bool]]:
    if step is MEAN:
        return [_is_same_mean]
    if step is CENTER:
        return [is_multiple]
    if step in (DECOMPOSE, SELECT):
        return [_has_same_directions]
    if step in (RECENTER, PROJECT):
        return [
            is_close,
            is_multiple,
            lambda value, predicted: is_close(abs(value), abs(predicted)),
        ]
    return [is_close]


def _is_same_mean(value: Array, predicted: Array) -> bool:
    expected = predicted.ravel() if predicted.ndim else np.full(max(value.size, 1), predicted)
    return is_close(value.ravel(), expected, comparison.MEAN_TOLERANCE)


def _has_same_directions(value: Array, predicted: Array) -> bool:
    """Ignores signs, the layout, and the extra rows and columns of a full decomposition."""
    if not value.size or predicted.ndim == 1:  # numbers in place of directions, in any order
        errors = abs(value.reshape(-1, 1) / predicted.ravel() - 1).min(axis=1)
        return bool(value.size and errors.max() <= comparison.TOLERANCE)
    for rows in (value, value.transpose()) if value.ndim == 2 else ():
        count = min(len(rows), len(predicted))
        if is_close(abs(rows[:count, : predicted.shape[1]]), abs(predicted[:count])):
            return True
    return False


def _find_principal_rows(value: Array, case: Case) -> Array | None:
    """Return the vectors of `value` as rows, if each is one of the principal axes."""
    for rows in comparison.get_row_layouts(value, len(case.mean)):
        # Every direction in which the data does not vary is a principal axis too.
        varying = rows[abs(np.inner(rows, case.axes)).max(axis=1) > comparison.TOLERANCE]
        if comparison.has_unit_rows(rows) and (
            not len(varying) or comparison.contains_axes(case.axes, varying)
        ):
            return rows
    return None


def _has_axes_in_columns(value: Array, case: Case, step: Step) -> bool:
    rows = _find_principal_rows(value, case)
    is_transposed = rows is not None and rows is not value and value.ndim == 2
    return is_transposed and comparison.are_parallel(value.transpose(), case.axes)


def _has_wrong_count(value: Array, case: Case, step: Step) -> bool:
    rows = _find_principal_rows(value, case)
    return not value.size or (rows is not None and len(rows) != case.k)


def _has_wrong_order(value: Array, case: Case, step: Step) -> bool | None:
    rows = _find_principal_rows(value, case)
    if rows is None or value.ndim != 2:
        return False
    if comparison.are_parallel(rows, case.axes):
        return None  # unsorted axes may be in order by chance
    return True


def _has_wrong_length(value: Array, case: Case, step: Step) -> bool:
    rows = comparison.get_component_rows(value, case.axes)
    if rows is None or comparison.has_unit_rows(rows):
        return False
    return comparison.are_parallel(rows, case.axes)


def _is_scaled(value: Array, case: Case, step: Step) -> bool:
    expected = step.get_expected_value(case)
    return is_multiple(value, expected) and bool(np.vdot(value, expected) > 0)


type Predicate = Callable[[Array, Case, Step], bool | None]  # None if the case is no evidence

PREDICATES: dict[str, tuple[tuple[Step, ...], Predicate | None]] = {
    "components-transposed": ((SELECT,), _has_axes_in_columns),
    "ignores-k": ((SELECT,), _has_wrong_count),
    "wrong-order": ((DECOMPOSE, SELECT), _has_wrong_order),
    "not-unit-length": ((DECOMPOSE, SELECT), _has_wrong_length),
    "scores-scaled": ((RECENTER, PROJECT), _is_scaled),
}
