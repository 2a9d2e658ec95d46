"""Decides the score: a pure function from check outcomes, faults and points to lost checks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from pcalab.checks import RESULT_CHECK_IDS, Status
from pcalab.diagnosis.steps import CENTER, DECOMPOSE, MEAN, PROJECT, RECENTER, SELECT, Step
from pcalab.localization.faults import Fault, FaultKind
from pcalab.names import OPTIONAL_METHODS

type Points = Mapping[str, float]  # by check id
type Charges = dict[str, Fault]  # by check id, the fault that loses the check's points

RESULT_STEPS = ((CENTER, DECOMPOSE, SELECT), (RECENTER, PROJECT))  # the mean has only one step
REQUIRED_STEPS = {MEAN, *RESULT_STEPS[0], *RESULT_STEPS[1]}
ROBUSTNESS_CHECK_IDS = ("input-untouched", "integers", "second-fit")
CHECKS_LOST_IF_MISSING = {DECOMPOSE: 2, PROJECT: 2}  # one for any other step


def assign_charges(
    statuses: Mapping[str, Status], faults: Sequence[Fault], points: Points
) -> Charges:
    """Return the checks that lose their points. No check whose status is "passed" is among them."""
    failing = {i: value for i, value in points.items() if value and statuses[i] != "passed"}
    for fault in faults:
        if fault.kind is FaultKind.DISQUALIFYING:
            return dict.fromkeys(failing, fault)
    options = []
    for charged_faults in _iter_fault_selections(faults):
        charges: Charges = {}
        for fault in sorted(charged_faults, key=lambda fault: fault.kind.value):
            _charge_fault(fault, charges, failing, points)
        options.append(_charge_unverified_results(faults, failing) | charges)
    return max(options, key=lambda charges: sum(points[check_id] for check_id in charges))


def compute_lost_points(points: float, charged: Fault | None, follow_through: bool) -> float:
    """Return what a check that did not pass loses. `charged` is its entry in the charges."""
    return points if charged or not follow_through else 0


def _iter_fault_selections(faults: Sequence[Fault]) -> Iterator[list[Fault]]:
    """Yield each way to charge a misconception once. Separate skeleton lines are each charged."""
    recognized = [fault for fault in faults if fault.is_recognized and fault.steps]
    alternatives = []
    for cause_id in dict.fromkeys(fault.diagnosis.id for fault in recognized):
        group = [fault for fault in recognized if fault.diagnosis.id == cause_id]
        skeleton_lines = [fault for fault in group if fault.is_skeleton_line]
        alternatives.append([skeleton_lines, *([f] for f in group if not f.is_skeleton_line)])
    for selection in product(*alternatives):
        selected = [fault for group in selection for fault in group]
        yield [fault for fault in faults if fault in selected or fault not in recognized]


def _charge_fault(fault: Fault, charges: Charges, failing: Points, points: Points) -> None:
    # If the rubric gives a step's checks no points, the checks of the other results stand in.
    check_ids = [i for i in fault.check_ids if points[i]]
    if not check_ids and fault.kind is not FaultKind.CHECK and fault.check_ids:
        check_ids = [i for i in RESULT_CHECK_IDS if points[i]]
    check_ids = [i for i in check_ids if i in failing]
    if fault.kind is FaultKind.TYPO:
        choices = [i for i in ("names", *check_ids) if i in failing]
        if choices:
            charges.setdefault(min(choices, key=points.__getitem__), fault)
        return
    count = max(len(_get_unverified_steps(fault)), 1)
    if fault.kind is FaultKind.MISSING:
        check_ids.sort(key=points.__getitem__, reverse=True)
        count = sum(CHECKS_LOST_IF_MISSING.get(step, 1) for step in fault.steps)
    charges |= dict.fromkeys([i for i in check_ids if i not in charges][:count], fault)


def _get_unverified_steps(fault: Fault) -> tuple[Step, ...]:
    """The steps that a recognized cause explains together count as one."""
    return fault.steps[-1:] if fault.is_recognized else fault.steps


def _charge_unverified_results(faults: Sequence[Fault], failing: Points) -> Charges:
    """A result with no verified step loses its failing checks. Unfinished work loses the habits."""
    faults_by_step = {step: fault for fault in faults for step in _get_unverified_steps(fault)}
    charges: Charges = {}
    unverified_results = [steps for steps in RESULT_STEPS if faults_by_step.keys() >= set(steps)]
    for first_step, *_ in unverified_results:
        charges |= {i: faults_by_step[first_step] for i in first_step.check_ids if i in failing}
    causes = [fault for fault in faults if fault.kind is FaultKind.MISSING]
    if len(unverified_results) == len(RESULT_STEPS):
        causes.append(faults_by_step[CENTER])
    for check_id in failing if causes else ():
        has_step = check_id in RESULT_CHECK_IDS or check_id.replace("-", "_") in OPTIONAL_METHODS
        if not (has_step or check_id == "names") or _get_missing_steps(faults) >= REQUIRED_STEPS:
            charges.setdefault(check_id, causes[0])
    return charges


def find_unattempted_checks(faults: Sequence[Fault]) -> set[str]:
    """Return the checks that are not run, because they would only measure a placeholder."""
    missing_steps = _get_missing_steps(faults)
    check_ids = set(ROBUSTNESS_CHECK_IDS) if missing_steps else set()
    for steps in RESULT_STEPS:
        if missing_steps.issuperset(steps):
            check_ids.update(steps[0].check_ids)
    if missing_steps >= REQUIRED_STEPS:
        check_ids.add("names")
    return check_ids


def _get_missing_steps(faults: Sequence[Fault]) -> set[Step]:
    return {step for fault in faults if fault.kind is FaultKind.MISSING for step in fault.steps}


def compute_hidden_points(points: float) -> float:
    """Return what a check loses for a fault that only the hidden cases show."""
    return round(points / 2, 2) or points / 2
