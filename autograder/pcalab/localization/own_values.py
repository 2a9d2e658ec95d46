"""Verifies a step by what the class computes as it is written, with no value supplied."""

import numpy as np

from pcalab.cases import Case
from pcalab.comparison import are_parallel, compute_signs, get_component_rows, is_close
from pcalab.diagnosis.steps import CENTER, DECOMPOSE, SELECT, is_correct_value
from pcalab.execution.session import EMPTY_HISTORY, Call, Session
from pcalab.localization.segments import Segment


def is_verified_as_written(segment: Segment, session: Session, case: Case) -> bool:
    if segment.method == "transform":
        return _is_projection_consistent(session, case)
    if segment.step not in (CENTER, DECOMPOSE, SELECT):
        return False
    history = EMPTY_HISTORY.extend(Call(case.k, "fit"), case.X_train)
    has_correct_result = is_correct_value(
        SELECT, session.get_attribute(history, "components"), case
    )
    return has_correct_result and not session.execute(history).error


def _is_projection_consistent(session: Session, case: Case) -> bool:
    """Return whether every batch of `case` gets the scores that the stored results imply."""
    history = EMPTY_HISTORY.extend(Call(case.k, "fit"), case.X_train)
    mean = session.get_attribute(history, "mean")
    rows = get_component_rows(session.get_attribute(history, "components"), case.components)
    # With a mean of zero, a transform that does not center would pass.
    mean = mean.ravel() if isinstance(mean, np.ndarray) else np.zeros(0)
    has_mean = mean.size in (1, len(case.mean)) and mean.any()
    for batch in case.batches:
        history = history.extend(Call(case.k, "transform"), batch.X_test)
        result = session.execute(history).result
        if result is None or not isinstance(result.value, np.ndarray):
            return False
        is_correct = is_close(
            result.value, batch.scores_test * compute_signs(rows, case.components)
        )
        if rows is None or not are_parallel(rows, case.components):  # nothing fixes the signs
            is_correct = is_close(abs(result.value), abs(batch.scores_test))
        if is_correct:
            continue
        if rows is None or not has_mean:
            return False
        scores = (batch.X_test - mean) @ rows.T
        if not (is_close(result.value, scores) or is_close(result.value, scores[:, : case.k])):
            return False
    return True
