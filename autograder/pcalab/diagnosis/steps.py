"""The steps of the exercise, and whether a value is correct for one."""

from dataclasses import dataclass

import numpy as np

from pcalab import comparison
from pcalab.cases import Case
from pcalab.checks import COMPONENT_CHECK_IDS, MEAN_CHECK_IDS, SCORE_CHECK_IDS
from pcalab.comparison import Array, NonArray, Value


@dataclass(frozen=True, eq=False)
class Step:
    id: str
    method: str
    variable: str  # the skeleton's name for the result; empty for the return value
    case_field: str  # the field of Case that holds the expected value
    check_ids: tuple[str, ...]
    task: str

    @property
    def is_local(self) -> bool:
        return bool(self.variable) and not self.variable.startswith("self.")

    def get_expected_value(self, case: Case) -> Array:
        return np.asarray(getattr(case, self.case_field))


# fmt: off
MEAN = Step("mean", "fit", "self.mean", "mean", MEAN_CHECK_IDS,
            "store the average of each column")
CENTER = Step("center", "fit", "X_centered", "centered_train", COMPONENT_CHECK_IDS,
              "take the mean away from every row")
DECOMPOSE = Step("svd", "fit", "Vt", "axes", COMPONENT_CHECK_IDS, "decompose the centered data")
SELECT = Step("select", "fit", "self.components", "components", COMPONENT_CHECK_IDS,
              "store the k leading directions as rows")
RECENTER = Step("recenter", "transform", "X_centered", "centered_test", SCORE_CHECK_IDS,
                "take the training mean away from every row")
PROJECT = Step("project", "transform", "X_projected", "scores_test", SCORE_CHECK_IDS,
               "project each centered row onto each component")
RETURN = Step("return", "transform", "", "scores_test", SCORE_CHECK_IDS, "return the scores")
RATIO = Step("ratio", "explained_variance_ratio", "", "explained_variance_ratio",
             ("explained-variance-ratio",), "give each kept component's share of the variance")
INVERSE = Step("inverse", "inverse_transform", "", "reconstructed_test", ("inverse-transform",),
               "undo the projection, and then the centering")
# fmt: on
STEPS = (MEAN, CENTER, DECOMPOSE, SELECT, RECENTER, PROJECT, RETURN, RATIO, INVERSE)
STEPS_BY_METHOD = {step.method: [s for s in STEPS if s.method == step.method] for step in STEPS}


def is_correct_value(step: Step, value: Value, case: Case, signs: Array | float = 1) -> bool:
    """`signs` are those of the class's components, which its scores have to follow."""
    if isinstance(value, NonArray):
        return False
    expected = step.get_expected_value(case)
    if step is MEAN:
        mean = value[0] if value.shape == (1, len(expected)) else value
        return comparison.is_close(mean, expected, comparison.MEAN_TOLERANCE)
    if step is CENTER:  # a constant factor moves no axis
        return comparison.is_multiple(value, expected)
    if step in (DECOMPOSE, SELECT):
        rows = value[: case.k] if step is DECOMPOSE and value.ndim else value
        if rows.shape != case.components.shape:
            return False
        return comparison.are_parallel(rows, case.components) and comparison.has_unit_rows(rows)
    return comparison.is_close(value, expected * signs if step in (PROJECT, RETURN) else expected)


def find_incorrect_steps(values: dict[Step, Value], case: Case, signs: Array | float) -> list[Step]:
    """Return the steps of one method with a wrong value, unless a later value verifies them."""
    incorrect_steps: list[Step] = []
    has_correct_result = False
    for step in reversed(STEPS):
        if step not in values or (step.is_local and has_correct_result):
            continue
        has_correct_result = is_correct_value(step, values[step], case, signs)
        if not has_correct_result:
            incorrect_steps.insert(0, step)
        if step is SELECT and not has_correct_result:  # only the layout, count or length is wrong
            rows = comparison.get_component_rows(values[step], case.components)
            has_correct_result = rows is not None and comparison.are_parallel(rows, case.components)
    return incorrect_steps


def get_arguments(method: str, case: Case, signs: Array | float) -> list[Array]:
    if method == INVERSE.method:
        return [case.scores_test * signs]
    return {"fit": [case.X_train], "transform": [case.X_test]}.get(method, [])
