"""The result of localization, which is all that scoring knows about a class's code."""

from dataclasses import dataclass
from enum import Enum, auto

from pcalab.diagnosis.messages import Diagnosis
from pcalab.diagnosis.steps import Step


class FaultKind(Enum):
    INCORRECT = auto()  # given correct inputs, a step raised or gave a wrong value
    UNCHECKED = auto()  # a step gave no correct value, but its inputs come from another fault
    MISSING = auto()  # a step is blank or absent, or ignores its input
    CHECK = auto()  # one check fails although every step is verified
    TYPO = auto()  # the step is verified after a repair
    DISQUALIFYING = auto()  # no check earns points


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    diagnosis: Diagnosis  # of an UNCHECKED fault, the diagnosis of the fault that blocks it
    steps: tuple[Step, ...] = ()  # those that it leaves unverified
    check_ids: tuple[str, ...] = ()  # those that it may be charged to, in order of preference
    is_recognized: bool = False  # a known cause explains the output of all of its steps
    is_skeleton_line: bool = False  # one statement for one step
    is_hidden: bool = False  # only the hidden cases show it
