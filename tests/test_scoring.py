"""Properties of the pure function that decides the score."""

from helpers import CONFIG
from hypothesis import given, settings
from hypothesis import strategies as st

from pcalab.diagnosis.messages import Diagnosis
from pcalab.diagnosis.steps import CENTER, DECOMPOSE, MEAN, PROJECT, RECENTER, SELECT
from pcalab.localization.faults import Fault, FaultKind
from pcalab.scoring import ROBUSTNESS_CHECK_IDS, assign_charges

CHECK_IDS = list(CONFIG.points)
SEGMENTATIONS = [
    [(MEAN,), (CENTER,), (DECOMPOSE,), (SELECT,), (RECENTER,), (PROJECT,)],
    [(MEAN,), (CENTER, DECOMPOSE, SELECT), (RECENTER, PROJECT)],
    [(MEAN,), (CENTER,), (DECOMPOSE, SELECT), (RECENTER,), (PROJECT,)],
]
STEP_FAULT_KINDS = [FaultKind.INCORRECT, FaultKind.UNCHECKED, FaultKind.MISSING]
STATUSES = st.fixed_dictionaries(
    dict.fromkeys(CHECK_IDS, st.sampled_from(["passed", "failed", "failed", "blocked"]))
)
POINTS = st.just(CONFIG.points) | st.fixed_dictionaries(
    dict.fromkeys(CHECK_IDS, st.sampled_from([0, 1, 2.5, 10, 40]))
)


def create_fault(kind, cause_id="mismatch", steps=(), check_ids=(), **fields):
    check_ids = steps[-1].check_ids if steps else check_ids
    return Fault(kind, Diagnosis(cause_id, "", "", "", ""), steps, check_ids, **fields)


@st.composite
def fault_lists(draw):
    faults = []
    for steps in draw(st.sampled_from(SEGMENTATIONS)):
        if kind := draw(st.sampled_from([None, *STEP_FAULT_KINDS])):
            cause_id = draw(st.sampled_from(["mismatch", "standardized", "batch-mean"]))
            is_recognized = kind is FaultKind.INCORRECT and cause_id != "mismatch"
            is_skeleton_line = len(steps) == 1 and draw(st.booleans())
            fields = {"is_recognized": is_recognized, "is_skeleton_line": is_skeleton_line}
            faults.append(create_fault(kind, cause_id, steps, **fields))
    for check_id in draw(st.sets(st.sampled_from(ROBUSTNESS_CHECK_IDS))):
        faults.append(create_fault(FaultKind.CHECK, check_id, check_ids=(check_id,)))
    if draw(st.booleans()):
        faults.append(create_fault(FaultKind.TYPO, "naming"))
    return faults


def compute_score(statuses, faults, points):
    return sum(points.values()) - sum(map(points.get, assign_charges(statuses, faults, points)))


@given(STATUSES, fault_lists(), POINTS)
def test_score_is_within_bounds_and_a_passed_check_keeps_its_points(statuses, faults, points):
    passed_points = sum(points[i] for i in CHECK_IDS if statuses[i] == "passed")
    assert passed_points <= compute_score(statuses, faults, points) <= sum(points.values())
    assert all(statuses[i] != "passed" for i in assign_charges(statuses, faults, points))


@settings(max_examples=300)
@given(STATUSES, fault_lists(), POINTS)
def test_removing_a_fault_never_lowers_the_score(statuses, faults, points):
    score = compute_score(statuses, faults, points)
    for index in range(len(faults)):
        assert compute_score(statuses, faults[:index] + faults[index + 1 :], points) >= score


def test_a_result_with_no_verified_step_loses_every_failing_check():
    fault = create_fault(FaultKind.INCORRECT, steps=(CENTER, DECOMPOSE, SELECT))
    statuses = dict.fromkeys(CHECK_IDS, "failed") | {"components-shape": "passed"}
    charges = assign_charges(statuses, [fault], CONFIG.points)
    assert set(charges) == {"agrees-with-sklearn", "reconstruction", "orthonormal"}


def test_a_misconception_that_explains_several_steps_is_charged_once():
    faults = [
        create_fault(FaultKind.INCORRECT, "standardized", steps, is_recognized=True)
        for steps in SEGMENTATIONS[1][1:]
    ]
    charges = assign_charges(dict.fromkeys(CHECK_IDS, "failed"), faults, CONFIG.points)
    assert list(charges) == ["agrees-with-sklearn"]
