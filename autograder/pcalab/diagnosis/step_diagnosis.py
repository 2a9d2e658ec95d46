"""Diagnoses a faulty step from its values: a known misconception, or else the mismatch itself."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pcalab.cases import Case
from pcalab.comparison import MISSING, Array, Value, format_value
from pcalab.diagnosis.messages import Counterexample, Diagnosis, create_diagnosis
from pcalab.diagnosis.misconceptions import RAISED, match_misconception
from pcalab.diagnosis.public_data import PublicData
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.diagnosis.steps import DECOMPOSE, INVERSE, RATIO, RECENTER, SELECT, Step

MAX_DISPLAYED_NUMBERS = 16
# Returns the step's value on a case if it is incorrect although its inputs are correct. After
# fit, the class has the case's own components, so that no sign depends on the student's.
type Observer = Callable[[Case], Value | None]


def diagnose_misconception(
    step: Step, lines: tuple[SourceLine, ...], case: Case, observe: Observer, data: PublicData
) -> Diagnosis | None:
    observed = {each_case: observe(each_case) for each_case in [*data.cases.typical, case]}
    values = {each_case: value for each_case, value in observed.items() if value is not None}
    for known in data.misconceptions:
        if observation := match_misconception(known, step, values, data.cases.typical):
            diagnosis = Diagnosis(known.id, known.title, observation, known.explanation, known.hint)
            example = _find_counterexample(step, observe, data.cases.tiny)
            return replace(diagnosis, lines=lines, counterexample=example)
    return None


def diagnose_mismatch(
    steps: Sequence[Step],
    lines: tuple[SourceLine, ...],
    case: Case,
    observe: Observer,
    data: PublicData,
) -> Diagnosis:
    step, value = steps[-1], observe(case)
    expected_shape = step.get_expected_value(case).shape
    finding = "holds other numbers"
    is_matrix = step is DECOMPOSE and isinstance(value, np.ndarray) and value.ndim == 2
    if value is not None and getattr(value, "shape", None) != expected_shape and not is_matrix:
        finding = f"is {format_value(value)}; expected shape {expected_shape}"
    subject = {0: f"`{step.method}`", 1: "This line"}.get(len(lines), "Together, these lines")
    tasks = ", then ".join(each_step.task for each_step in steps)
    observation = f"{subject} should {tasks}. On {case}, {_format_name(step)} {finding}."
    example = _find_counterexample(step, observe, data.cases.tiny)
    return replace(create_diagnosis("mismatch", observation, lines), counterexample=example)


def _find_counterexample(step: Step, observe: Observer, cases: list[Case]) -> Counterexample | None:
    for case in cases:
        value = observe(case)
        if value is None or value is RAISED or value is MISSING:
            continue
        actual, expected = format_value(value), _format_array(step.get_expected_value(case))
        if isinstance(value, np.ndarray) and 0 < value.size <= MAX_DISPLAYED_NUMBERS:
            actual = _format_array(value)
        if actual != expected:
            rows = {name: _format_array(array) for name, array in _get_inputs(step, case).items()}
            rows["expected, up to sign" if step in (DECOMPOSE, SELECT) else "expected"] = expected
            caption = f"An example of {_format_name(step)}, with k = {case.k}"
            return Counterexample(caption, rows | {"yours": actual})
    return None


def _get_inputs(step: Step, case: Case) -> dict[str, Array]:
    if step.method == "fit" or step is RATIO:
        return {"X": case.X_train}
    inputs = {"scores": case.scores_test} if step is INVERSE else {"X": case.X_test}
    inputs["mean"] = case.mean
    return inputs if step is RECENTER else inputs | {"components": case.components}


def _format_name(step: Step) -> str:
    return f"`{step.variable}`" if step.variable else "the result"


def _format_array(array: Array) -> str:
    if array.ndim:
        return "[" + ", ".join(map(_format_array, array)) + "]"
    return f"{np.round(array, 9) + 0.0:.4g}" if abs(array) < 100 else f"{array:.5g}"
