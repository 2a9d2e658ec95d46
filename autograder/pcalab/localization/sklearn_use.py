"""Distinguishes results that come from scikit-learn's decomposition from a comparison with it."""

import numpy as np

from pcalab.cases import Case
from pcalab.comparison import Value
from pcalab.diagnosis.exceptions import StackFrame
from pcalab.execution.session import EMPTY_HISTORY, Call, Session

# The small one passes any comparison in the class. The large one survives rounding.
PERTURBATIONS = (1e-8, 1e-2)


def find_sklearn_use(session: Session, cases: list[Case]) -> tuple[StackFrame, ...]:
    """Return where scikit-learn is called, if perturbing its decomposition changes the results."""
    for case in cases if session.has_called_sklearn else []:
        results, frames = _run_scaled(session, case, 1, 0)
        if not frames:
            continue
        # Each run has other units, so that no cache helps. A power of 2 changes no digit.
        noise = _measure_change(results, _run_scaled(session, case, 2, 0)[0])
        for scale, perturbation in zip((4, 8), PERTURBATIONS, strict=True):
            change = _measure_change(results, _run_scaled(session, case, scale, perturbation)[0])
            if change > max(20 * noise, 1e-12):
                return frames
    return ()


def _run_scaled(
    session: Session, case: Case, scale: int, perturbation: float
) -> tuple[list[Value], tuple[StackFrame, ...]]:
    """Return the components and the scores on scaled data, and the frames of any decomposition."""
    fit = EMPTY_HISTORY.extend(Call(case.k, "fit", perturbation=perturbation), scale * case.X_train)
    transform = fit.extend(
        Call(case.k, "transform", perturbation=perturbation), scale * case.X_train
    )
    results = [session.get_attribute(fit, "components")]
    response = session.execute(transform)
    if response.result:
        results.append(response.result.value)
    return results, tuple(session.execute(fit).sklearn_frames or response.sklearn_frames)


def _measure_change(first: list[Value], second: list[Value]) -> float:
    """Return the largest difference between corresponding arrays, ignoring signs and scale."""
    changes = [0.0]
    for a, b in zip(first, second, strict=False):
        if (
            isinstance(a, np.ndarray)
            and isinstance(b, np.ndarray)
            and a.shape == b.shape
            and a.size
        ):
            changes.append(float(abs(abs(a) / abs(a).max() - abs(b) / abs(b).max()).max()))
    return max(filter(np.isfinite, changes))
